"""The job schema, and what is done with a job: fit it or simulate it."""
