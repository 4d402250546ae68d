"""From a plan to files: OpenCL C, the manifest, and C and C++ hosts."""

from .artifact import Artifact, generate

__all__ = ["Artifact", "generate"]
