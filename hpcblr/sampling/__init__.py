"""Diffusive nested sampling, its weights and their errors. It knows no astronomy."""
