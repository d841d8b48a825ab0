"""Kalman filters for sums of OU processes; setup.py gives this build its compiler flags."""

include "kernel/kernel.pxi"
