"""The ops. Each module here is one, and is found by its name.

A module's docstring is the op's summary, in one line. It holds a subclass of `Op` with the op's
parameters and examples, and a function `lower(context, op)` that returns its results.
"""

from clgen.ops.common.lowering import lower
from clgen.ops.common.views import View, concat_views, split_views

__all__ = ["View", "concat_views", "lower", "split_views"]
