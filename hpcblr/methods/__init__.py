"""Each method turns data and priors into a problem that can be sampled."""
