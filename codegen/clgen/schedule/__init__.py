"""Choosing kernels: target profiles, the kernel families, and the plan that combines them."""

from .explain import explain, explain_call
from .pins import NAIVE
from .planner import plan
from .plans import Kernel, Plan, Variant
from .search import candidates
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
    "explain",
    "explain_call",
    "plan",
    "target_for_device",
]
