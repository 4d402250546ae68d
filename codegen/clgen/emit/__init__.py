"""From a plan to OpenCL C and its manifest."""

from .artifact import Artifact, generate

__all__ = ["Artifact", "generate"]
