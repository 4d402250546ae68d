"""Random graphs of movement and computing nodes, against ONNX Runtime."""

import random

import numpy as np
import pytest

from .checks import instances
from .onnx_tools import import_and_check

SIZES = {"n": 2, "h": 4}


class RandomGraph:
    """Tracks each tensor's shape at `SIZES`; the model's own extents may be dynamic."""

    def __init__(self, rng):
        self.rng, self.lines, self.shapes = rng, [], {"x": (2, 4, 3)}

    def add(self, op, inputs, *shapes):
        names = [f"t{len(self.shapes) + i}" for i in range(len(shapes))]
        self.lines.append(f"{', '.join(names)} = {op}({', '.join(inputs)})")
        self.shapes |= zip(names, map(tuple, shapes), strict=True)

    def ints(self, *values):
        self.lines.append(f"c{len(self.lines)} = Constant<value_ints={list(values)}>()")
        return f"c{len(self.lines) - 1}"

    def grow(self):
        rng = self.rng
        x = rng.choice([name for name in self.shapes if np.prod(self.shapes[name]) < 500][-4:])
        shape, axis = self.shapes[x], rng.randrange(3)

        def resized(extent):
            return (*shape[:axis], extent, *shape[axis + 1 :])

        match rng.choice(
            [
                "neg",
                "neg",
                "transpose",
                "concat",
                "concat",
                "split",
                "slice",
                "pad",
                "tile",
                "reshape",
            ]
        ):
            case "transpose":
                perm = rng.sample(range(3), 3)
                self.add(f"Transpose<perm={perm}>", [x], [shape[i] for i in perm])
            case "concat":
                fitting = [name for name, s in self.shapes.items() if s == resized(s[axis])]
                parts = [x, *rng.choices(fitting, k=2)]
                extent = sum(self.shapes[part][axis] for part in parts)
                self.add(f"Concat<axis={axis}>", parts, resized(extent))
            case "split" if shape[axis] > 1:
                halves = resized((shape[axis] + 1) // 2), resized(shape[axis] // 2)
                self.add(f"Split<axis={axis}, num_outputs=2>", [x], *halves)
            case "slice" if shape[axis] > 1:
                bounds = rng.choice([(1, 99, 1), (0, -1, 1), (0, 99, 2), (-1, -99, -1)])
                start, end, step = map(self.ints, bounds)
                extent = len(range(shape[axis])[slice(*bounds)])
                self.add("Slice", [x, start, end, self.ints(axis), step], resized(extent))
            case "pad":
                op = f'Pad<mode="{rng.choice(["constant", "edge"])}">'
                inputs = [x, self.ints(1, 2), '""', self.ints(axis)]
                self.add(op, inputs, resized(shape[axis] + 3))
            case "tile":
                multiples = [1 + (other == axis) for other in range(3)]
                self.add("Tile", [x, self.ints(*multiples)], resized(2 * shape[axis]))
            case "reshape":
                self.add("Reshape", [x, self.ints(0, -1, 1)], (shape[0], shape[1] * shape[2], 1))
            case _:
                self.add("Neg", [x], shape)


@pytest.mark.parametrize("seed", range(12))
def test_random_graph(seed, tmp_path):
    graph = RandomGraph(random.Random(seed))
    for _ in range(12):
        graph.grow()
    extents = ["2,4,3", "n,4,3", "n,h,3"][seed % 3]
    body = "\n".join(graph.lines)
    text = f"g (float[{extents}] x) => (float[] {list(graph.shapes)[-1]}) {{ {body} }}"
    imported = import_and_check(tmp_path, text, sizes=[SIZES])

    assert imported.summary["not_taken"] == []
    taken = sorted(node["index"] for _, use in instances(imported) for node in use["nodes"])
    stay = ("Neg", "Constant")
    assert taken == [i for i, line in enumerate(graph.lines) if not any(op in line for op in stay)]
