"""A former home of these names, until their last importer has moved."""

from clgen.harness.timing.builder import Builder as Builder
from clgen.harness.timing.builder import Built as Built
