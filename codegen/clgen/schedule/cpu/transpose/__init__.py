"""Transposes on a CPU."""
