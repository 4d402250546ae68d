"""Moves that keep their inner axis, on a CPU."""
