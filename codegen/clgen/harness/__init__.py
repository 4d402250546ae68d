"""Runs generated kernels on a device, to check them and to time them."""

from clgen.harness.result import Result
from clgen.harness.validate import validate_artifact

__all__ = ["Result", "validate_artifact"]
