"""Kernels for CPUs, where one work-item loops over a box of the output."""
