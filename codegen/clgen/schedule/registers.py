"""The choice of kernels for targets that transpose in registers."""

from dataclasses import replace

from clgen.ir import Move
from clgen.spec import Schedule

from . import gpu
from .parts import Option
from .targets import Target


def options(move: Move, target: Target, pins: Schedule) -> list[Option]:
    """Ways to run the move, fastest first. The last serves every call."""
    return gpu.options(move, replace(target, vector_bytes=16), Schedule(family="direct"))
