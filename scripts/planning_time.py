"""Measure how planning time grows with the number of ops, of operands, and with tensor size.

Planning is everything from a parsed spec to OpenCL source. It needs no device.

    python scripts/planning_time.py [--target nvidia]
"""

import time
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

import typer

from clgen.emit import generate
from clgen.schedule import TARGETS
from clgen.spec import parse_spec

COUNTS = (10, 100, 1000)
Data = dict[str, Any]


def chain(steps: list[Data], shape: list[int | str]) -> Callable[[int], Data]:
    """Specs that repeat `steps`."""
    inputs = [{"shape": shape, "dtype": "float32"}]
    return lambda count: {"inputs": inputs, "ops": list(islice(cycle(steps), count))}


def concat(count: int) -> Data:
    inputs = [{"shape": [64, 1 + i % 7, 32], "dtype": "float32"} for i in range(count)]
    return {"inputs": inputs, "ops": [{"op": "concat", "axis": 1}]}


def run_time_concat(count: int) -> Data:
    inputs = [{"shape": ["n", f"c{i}"], "dtype": "float32"} for i in range(count)]
    return {"inputs": inputs, "ops": [{"op": "concat", "axis": 1}]}


def split(count: int) -> Data:
    sizes = [1 + i % 7 for i in range(count)]
    inputs = [{"shape": [64, sum(sizes), 32], "dtype": "float32"}]
    return {"inputs": inputs, "ops": [{"op": "split", "axis": 1, "sizes": sizes}]}


def concat_chain(count: int) -> Data:
    """Each op appends one more input, as in a DenseNet block."""
    inputs = [{"shape": [64, 8, 32], "dtype": "float32"} for _ in range(count + 1)]
    ops = [
        {
            "op": "concat",
            "axis": 1,
            "in": [f"t{i}" if i else "x0", f"x{i + 1}"],
            "out": [f"t{i + 1}"],
        }
        for i in range(count)
    ]
    return {"inputs": inputs, "ops": ops}


def sized(count: int) -> Data:
    """The same three ops on a tensor that grows with the cube of `count`."""
    ops = [
        {"op": "space_to_batch", "block": [2, 2], "paddings": [[1, 1], [1, 1]]},
        {"op": "transpose", "perm": [0, 3, 1, 2]},
        {"op": "cast", "dtype": "float16"},
    ]
    return {
        "inputs": [{"shape": [count, 8 * count, 8 * count, 64], "dtype": "float32"}],
        "ops": ops,
    }


ROTATE = {"op": "transpose", "perm": [1, 2, 0]}
WORKLOADS: dict[str, Callable[[int], Data]] = {
    "transposes": chain([ROTATE], [32, 48, 64]),
    "transposes, run-time shape": chain([ROTATE], ["a", "b", "c"]),
    "reshapes and transposes that clash": chain(
        [{"op": "reshape", "shape": [6, 35, 22]}, ROTATE], [10, 21, 22]
    ),
    "pads, rolls and slices": chain(
        [
            {"op": "pad", "paddings": [[1, 1], [0, 0], [0, 0]]},
            {"op": "roll", "shifts": [3], "axes": [0]},
            {"op": "slice", "begin": [2, 0, 0], "size": [-1, -1, -1]},
            ROTATE,
        ],
        [32, 48, 64],
    ),
    "concats in a chain": concat_chain,
    "operands of a concat": concat,
    "operands of a concat, run-time shapes": run_time_concat,
    "results of a split": split,
    "tensor of 4096 * count^3 elements": sized,
}


def seconds(data: Data, target: str) -> float:
    """The processor time of planning one spec."""
    spec = parse_spec(data)
    start = time.process_time()
    generate(spec, TARGETS[target])
    return time.process_time() - start


def main(target: str = "nvidia") -> None:
    """Print a Markdown table of planning times in milliseconds."""
    print(f"| count of | {' | '.join(f'{count:,}' for count in COUNTS)} |")
    print(f"| --- |{' ---: |' * len(COUNTS)}")
    for name, workload in WORKLOADS.items():
        seconds(workload(COUNTS[0]), target)  # Loads the templates.
        times = [f"{1000 * seconds(workload(count), target):,.0f}" for count in COUNTS]
        print(f"| {name} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
