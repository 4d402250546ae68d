"""Seeded random specs."""
