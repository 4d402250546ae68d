"""A former home of these names, until their last importer has moved."""

from clgen.manifest import Call as Call
from clgen.manifest import Tensor as Tensor
from clgen.manifest import resolve as resolve
