"""Each op's shape rule, and its lowering onto the index form."""

from clgen.ops.lowering import lower
from clgen.ops.views import View, concat_views, split_views

__all__ = ["View", "concat_views", "lower", "split_views"]
