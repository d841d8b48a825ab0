"""Kalman filters for sums of OU processes; setup.py gives this build its compiler flags."""

include "kernel/states.pxi"
include "kernel/filter.pxi"
include "kernel/gaussian.pxi"
include "kernel/smoother.pxi"
include "kernel/latent.pxi"
include "kernel/simulation.pxi"
