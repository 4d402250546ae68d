"""Jinja templates for kernels and host code."""
