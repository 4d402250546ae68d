"""Moves that read or write an image, which take whole texels."""
