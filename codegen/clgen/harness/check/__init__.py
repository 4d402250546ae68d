"""Checks kernels against the reference."""
