"""Runs generated kernels on a device, to check them and to time them."""

from clgen.harness.check.result import Result
from clgen.harness.check.validate import validate_artifact

__all__ = ["Result", "validate_artifact"]
