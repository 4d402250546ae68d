"""Times kernels against a plain copy, and tunes them."""
