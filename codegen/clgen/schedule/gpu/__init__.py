"""Kernels for GPUs: direct copies, register tiles and local tiles."""
