"""A compiler for tensor data movement."""
