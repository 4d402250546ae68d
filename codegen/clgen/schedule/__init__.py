"""Choosing kernels: target profiles, the kernel families, and the plan that combines them."""

from .pins import NAIVE, candidates
from .planner import plan
from .plans import Kernel, Plan, Variant
from .targets import TARGETS, DeviceFacts, Target, target_for_device

__all__ = [
    "NAIVE",
    "TARGETS",
    "DeviceFacts",
    "Kernel",
    "Plan",
    "Target",
    "Variant",
    "candidates",
    "plan",
    "target_for_device",
]
