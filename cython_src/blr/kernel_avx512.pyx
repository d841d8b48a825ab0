"""The forward model; setup.py gives this build its compiler flags."""

include "kernel/kernel.pxi"
