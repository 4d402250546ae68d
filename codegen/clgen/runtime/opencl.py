"""PyOpenCL, as the rest of the runtime imports it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def default_variable(name: str, value: str) -> Iterator[None]:
    """Set an unset environment variable while a library reads it, and no longer."""
    if name in os.environ:
        yield
        return
    os.environ[name] = value
    try:
        yield
    finally:
        os.environ.pop(name, None)


# clgen has a cache of its own. PyOpenCL's holds pickles and fails on a read-only disk. A program
# that has imported pyopencl already keeps its own setting.
with default_variable("PYOPENCL_NO_CACHE", "1"):
    import pyopencl as cl

    # `cl.Program` adds options and a cache of its own, and turns build logs into warnings. This
    # class and its `_build` are private, which is why pyproject.toml bounds the version.
    from pyopencl._cl import _Program as Program
    from pyopencl.array import Array

__all__ = ["Array", "Program", "cl", "default_variable"]
