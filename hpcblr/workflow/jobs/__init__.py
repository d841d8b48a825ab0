"""One module for each method. It defines `SCHEMA`, a subclass of `Job`."""
