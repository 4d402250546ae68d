"""Random ONNX models: movement, shape arithmetic, quantisation and misleading annotations."""

from types import MappingProxyType

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .random_graph import RUNS, Known, RandomGraph, declared_shape, need

FLOATS = ("float32", "float16")
QUANTISED = ("uint8", "int8", "int16", "uint16", "int4", "uint4")
HUGE = 2**63 - 1


def code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class RandomOnnx(RandomGraph):
    PIECES = MappingProxyType(
        {"compute": 4, "pool": 2, "read_shape": 2, "nonzero": 0.5, "normalise": 4}
        | {"transpose": 4, "concat": 4, "split": 2, "slice": 5, "pad": 4, "tile": 1, "expand": 2}
        | {"reshape": 4, "regroup": 2, "gather": 2, "blocks": 2, "resize": 2, "scatter": 2}
        | {"gather_elements": 1, "gather_nd": 2, "sequence": 1, "embed": 1}
        | {"cast": 2, "quantize": 3, "dequantize": 4, "between_pairs": 4}
    )

    def __init__(self, seed, folder):
        super().__init__(seed, folder)
        self.opset = self.rng.choice([13, 18, 19, 21, 23])
        self.draft = onnx.GraphProto(name="g")

    def save(self, outputs, graph=None):
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph or self.draft, opset_imports=opsets, ir_version=10)
        if not graph:
            model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
        onnx.save(model, self.folder / "m.onnx")
        return self.folder / "m.onnx"

    def finish(self, outputs):
        inputs = set(self.feeds[0])
        self.draft.output.extend(self.annotation(x) for x in outputs)
        inner = [x for x in self.tensors if x.key not in inputs | {y.key for y in outputs}]
        self.draft.value_info.extend(self.annotation(x) for x in inner if self.chance())
        return self.save([], self.draft)

    def annotation(self, x):
        """Right, or with an input's names for other extents, or stale."""
        names = ["h", "w", "n", None]
        shape = [
            x.least(axis) if len(set(x.extents(axis))) == 1 else self.rng.choice(names)
            for axis in range(x.rank)
        ]
        if self.chance(0.3):
            shape = [self.rng.choice([*names, x.least(i), 1, 4]) for i in range(x.rank)]
        return helper.make_tensor_value_info(x.key, code(x.dtype), shape)

    def add_input(self, values, declared):
        name = f"x{len(self.draft.input)}"
        info = helper.make_tensor_value_info(name, code(values[0].dtype), declared)
        self.draft.input.append(info)
        return self.feed(name, values)

    def add_data_input(self):
        dtype = self.rng.choice([*["float32"] * 5, "float16", "uint8", "int8", "int32", "float64"])
        dtype = self.rng.choice(QUANTISED[-2:]) if self.opset >= 21 and self.chance(0.1) else dtype
        shapes, declared = self.draw_extents()
        # Nothing makes two axes with one name equal.
        declared = [n or self.rng.choice(["h", "w", "n", None]) for n in declared]
        values = [self.draw_values(shape, dtype) for shape in shapes]
        self.tensors.append(self.add_input(values, declared))

    def nodes(self, kind, inputs, count, **attributes):
        outputs = [f"t{len(self.draft.node)}_{i}" for i in range(count)]
        self.draft.node.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def node(self, kind, *inputs, **attributes):
        return self.nodes(kind, inputs, 1, **attributes)[0]

    def constant(self, values, dtype="int64"):
        tensor = numpy_helper.from_array(np.array(values, dtype), f"c{len(self.draft.initializer)}")
        if self.chance(0.2):
            return self.node("Constant", value=tensor)
        self.draft.initializer.append(tensor)
        return tensor.name

    # Shape arithmetic, on vectors of one int64.

    def extent(self, x, axis):
        axis %= x.rank
        match self.rng.randrange(3):
            case 0 if self.opset >= 15:
                return self.node("Shape", x.key, start=axis, end=axis + 1)
            case 1:
                scalar = self.node("Gather", self.node("Shape", x.key), self.constant(axis))
                return self.node("Unsqueeze", scalar, self.constant([0]))
        bounds = self.constant([axis]), self.constant([axis + 1])
        return self.node("Slice", self.node("Shape", x.key), *bounds)

    def size(self, depth=2):
        """A small number that is worked out when the model runs."""
        if not depth or self.chance(0.25):
            if self.chance(0.15):
                values = [np.int64([self.rng.randint(-2, 4)]) for _ in range(RUNS)]
                return self.add_input(values, [1]).key
            x = self.rng.choice(self.tensors)
            return self.extent(x, self.axis(x))
        a, small = self.size(depth - 1), self.rng.choice([1, 2, 2, 3, 4, 8, -2])
        match self.rng.randrange(7):
            case 0:
                return self.node(self.rng.choice(["Neg", "Abs", "Identity"]), a)
            case 1:
                dtype = self.rng.choice(["bool", "int8", "uint8", "int32", "float32"])
                return self.node("Cast", self.node("Cast", a, to=code(dtype)), to=code("int64"))
            case 2:
                factor = self.constant([self.rng.choice([2, 3, 0.5, 0.7, 1.5])], "float32")
                real = self.node("Cast", a, to=code("float32"))
                real = self.node(self.rng.choice(["Div", "Mul"]), real, factor)
                rounded = self.node(self.rng.choice(["Identity", "Floor", "Ceil"]), real)
                return self.node("Cast", rounded, to=code("int64"))
            case 3:
                return self.node(self.rng.choice(["Div", "Mod"]), a, self.constant([small]))
        b = self.size(0) if self.chance(0.3) else self.constant([small])
        kind = self.rng.choice(["Add", "Sub", "Sub", "Mul", "Min", "Max"])
        return self.node(kind, *self.rng.sample([a, b], 2))

    def vector(self, items):
        """Of numbers and of tensors' names."""
        if all(isinstance(item, int) for item in items):
            return self.constant(items)
        parts = [self.constant([item]) if isinstance(item, int) else item for item in items]
        return self.node("Concat", *parts, axis=0)

    def number(self, *choices, computed=0.3):
        return self.size() if self.chance(computed) else self.rng.choice(choices)

    # Nodes that stay in the model.

    def compute(self, x):
        if self.chance():
            return [self.node(self.rng.choice(["Abs", "Erf"]), x.key)]
        return [self.node("Max", x.key, self.rng.choice(self.tensors).key)]

    def pool(self, x):
        need(x.rank > 2 and all(x.least(axis) > 1 for axis in range(2, x.rank)))
        window = {"kernel_shape": [2] * (x.rank - 2), "strides": [2] * (x.rank - 2)}
        return [self.node("MaxPool", x.key, **window, ceil_mode=self.rng.randrange(2))]

    def read_shape(self, x):
        return [self.node("ConstantOfShape", self.node("Shape", x.key))]

    def nonzero(self, x):
        need(x.rank)
        return [self.node("NonZero", x.key)]

    def normalise(self, x):
        """By constants or inputs of any shape that broadcasts, often with a move beside it."""
        need(x.dtype in FLOATS)
        key = x.key
        for kind in self.rng.sample(["Sub", "Div", "Mul", "Add"], self.rng.randint(1, 2)):
            values = self.draw_broadcast(x)
            if len({value.shape for value in values}) == 1 and self.chance(0.7):
                side = self.constant(values[0], x.dtype)
            else:
                side = self.add_input(values, declared_shape(values)).key
            key = self.node(kind, *([key, side] if self.chance(0.7) else [side, key]))
        return self.transpose(x._replace(key=key)) if self.chance() else [key]

    # Movement.

    def transpose(self, x):
        need(x.rank)
        return [self.node("Transpose", x.key, perm=self.rng.sample(range(x.rank), x.rank))]

    def concat(self, x):
        axis = self.axis(x)
        others = self.rng.choices(self.partners(x, axis), k=self.rng.randint(0, 2))
        return [self.node("Concat", *(part.key for part in [*others, x]), axis=axis)]

    def split(self, x):
        axis = self.axis(x)
        if self.chance():
            count = self.rng.randint(2, 3)
            even = {"num_outputs": count} if self.opset >= 18 else {}
            return self.nodes("Split", [x.key], count, axis=axis, **even)
        first = self.vector([self.number(0, 1, 1, 2)])
        sizes = self.vector([first, self.node("Sub", self.extent(x, axis), first)])
        return self.nodes("Split", [x.key, sizes], 2, axis=axis)

    def slice(self, x):
        need(x.rank)
        axes = self.rng.sample(range(x.rank), self.rng.randint(1, min(2, x.rank)))
        steps = [self.rng.choice([1, 1, 1, 2, 3, -1, -2]) for _ in axes]
        starts = [self.number(*((0, 1, -2, -9) if n > 0 else (-1, 2, HUGE))) for n in steps]
        ends = [self.number(*((HUGE, -1, 3, 9) if n > 0 else (-HUGE, 0, -4))) for n in steps]
        return [self.node("Slice", x.key, *map(self.vector, (starts, ends, axes, steps)))]

    def pad(self, x):
        need(x.rank and x.values[0].size)
        mode = self.rng.choice(["constant", "constant", "edge", "reflect", "wrap"])
        need(mode != "wrap" or self.opset >= 19)
        pads = [0] * (2 * x.rank)
        for place in self.rng.sample(range(len(pads)), 2):
            pads[place] = self.number(1, 1, 2, -1) if mode == "constant" else self.number(1, 2)
        value = [self.constant(self.draw_values((), x.dtype), x.dtype)] if self.chance() else []
        return [self.node("Pad", x.key, self.vector(pads), *value, mode=mode)]

    def tile(self, x):
        need(x.rank)
        repeats = [self.number(1, 1, 2, computed=0.15) for _ in range(x.rank)]
        return [self.node("Tile", x.key, self.vector(repeats))]

    def expand(self, x):
        if self.chance():
            return [
                self.node("Expand", x.key, self.node("Shape", self.rng.choice(self.tensors).key))
            ]
        shape = [self.number(1, 1, 3) for _ in range(self.rng.randint(1, x.rank + 1))]
        return [self.node("Expand", x.key, self.vector(shape))]

    def reshape(self, x):
        axes = self.rng.sample(range(x.rank), self.rng.randint(0, x.rank))
        shape = [self.extent(x, axis) if self.chance(0.7) else x.least(axis) for axis in axes]
        shape.insert(self.rng.randint(0, len(shape)), -1)
        if self.chance(0.3):
            shape.insert(0, self.rng.choice([0, 1, 2]))
        return [self.node("Reshape", x.key, self.vector(shape))]

    def regroup(self, x):
        match self.rng.randrange(4):
            case 0:
                return [self.node("Flatten", x.key, axis=self.axis(x))]
            case 1:
                return [self.node("Squeeze", x.key, self.constant([self.axis(x)]))]
            case 2:
                return [self.node("Identity", x.key)]
        return [self.node("Unsqueeze", x.key, self.constant([self.rng.randint(-1, x.rank)]))]

    def given(self, values):
        """One of these values as a constant, or all as an input."""
        if len({value.shape for value in values}) == 1 and self.chance():
            return self.constant(values[0], values[0].dtype)
        return self.add_input(values, declared_shape(values)).key

    def indices(self, extents, shape, dtype="int64"):
        """The last axis of `shape` runs over `extents`, if that is a list."""
        need(np.all(extents))
        draws = [self.numbers.integers(np.negative(extents), extents, shape) for _ in range(RUNS)]
        return self.given([np.asarray(draw, dtype) for draw in draws])

    def gather(self, x):
        axis, shape = self.axis(x), self.rng.choice([(), (), (1,), (3,), (2, 2)])
        at = self.indices(x.least(axis), shape, self.rng.choice(["int32", "int64"]))
        return [self.node("Gather", x.key, at, axis=axis)]

    def gather_elements(self, x):
        axis = self.axis(x)
        shape = [max(x.least(each) - self.chance(0.2), 1) for each in range(x.rank)]
        shape[axis] = self.rng.randint(1, 4)
        return [self.node("GatherElements", x.key, self.indices(x.least(axis), shape), axis=axis)]

    def gather_nd(self, x):
        need(x.rank)
        batch = self.rng.randrange(min(x.rank, 2))
        need(len({value.shape[:batch] for value in x.values}) == 1)
        extents = [x.least(axis) for axis in range(batch, self.rng.randint(batch + 1, x.rank))]
        rows = (*x.values[0].shape[:batch], *self.rng.choice([(), (3,), (2, 2)]))
        at = self.indices(extents, (*rows, len(extents)))
        return [self.node("GatherND", x.key, at, batch_dims=batch)]

    def scatter(self, x):
        need(x.rank and all(value.size for value in x.values) and x.dtype != "bfloat16")
        extents = [x.least(axis) for axis in range(self.rng.randint(1, x.rank))]
        rows = self.rng.choice([(), (1,), (3,), (2, 5)])
        at = self.indices(extents, (*rows, len(extents)))
        new = [self.draw_values(rows + v.shape[len(extents) :], x.dtype) for v in x.values]
        return [self.node("ScatterND", x.key, at, self.given(new))]

    def sequence(self, x):
        sizes = self.rng.choice(
            [[], *([self.constant(size)] for size in (1, 2, [1, 1], [1, 2, 1]))]
        )
        keep = {"keepdims": self.rng.randrange(2)}
        parts = self.node("SplitToSequence", x.key, *sizes, axis=self.axis(x), **keep)
        places = self.rng.choices([0, 0, 1, -1, -2], k=2)
        return [self.node("SequenceAt", parts, self.constant(place)) for place in places]

    def blocks(self, x):
        need(x.rank == 4)
        if self.chance():
            return [self.node("SpaceToDepth", x.key, blocksize=2)]
        return [self.node("DepthToSpace", x.key, blocksize=2, mode=self.rng.choice(["DCR", "CRD"]))]

    def resize(self, x):
        need(x.rank > 1 and all(value.size for value in x.values))
        scales = [1] * (x.rank - 2) + self.rng.choices([1, 2, 2, 3, 1.5, 0.5], k=2)
        modes = {
            "coordinate_transformation_mode": ["asymmetric", "half_pixel", "align_corners"],
            "nearest_mode": ["floor", "round_prefer_floor", "round_prefer_ceil", "ceil"],
        }
        chosen = {name: self.rng.choice(choices) for name, choices in modes.items()}
        return [self.node("Resize", x.key, "", self.constant(scales, "float32"), **chosen)]

    # Conversions.

    def cast(self, x):
        dtype = self.rng.choice([*FLOATS, "float32", "float64", "int32", "int64", "uint8", "bool"])
        dtype = "bfloat16" if self.chance(0.1) else dtype
        return [self.node("Cast", x.key, to=code(dtype))]

    def quant(self, dtype, real, shape=()):
        """Scales and zero points."""
        pairs = [self.draw_quant(dtype) for _ in range(np.prod(shape, dtype=int))]
        scale, zero_point = np.reshape(np.transpose(pairs), (2, *shape))
        scales = (
            self.given([np.asarray(scale, real)] * RUNS) if shape else self.constant(scale, real)
        )
        return scales, self.constant(zero_point.astype(int) * (dtype != "int32"), dtype)

    def granularity(self, x):
        """The scales' shape and the node's attributes, per tensor, axis or block."""
        if self.chance(0.6):
            return (), {}
        axis = self.axis(x)
        need(x.values[0].size and len(set(x.extents(axis))) == 1)
        if self.opset < 21 or self.chance():
            return (x.least(axis),), {"axis": axis}
        shape, block_size = list(x.values[0].shape), self.rng.randint(2, 3)
        shape[axis] = -(-shape[axis] // block_size)
        return shape, {"axis": axis, "block_size": block_size}

    def quantize(self, x):
        need(x.dtype in FLOATS)
        real, (shape, attributes) = x.dtype, self.granularity(x)
        if self.opset >= 23 and self.chance():
            real, attributes["precision"] = self.rng.choice(FLOATS), code(self.rng.choice(FLOATS))
        quant = self.quant(self.rng.choice(QUANTISED), real, shape)
        return [self.node("QuantizeLinear", x.key, *quant, **attributes)]

    def dequantize(self, x):
        need(x.dtype in (*QUANTISED, "int32"))
        shape, attributes = self.granularity(x)
        quant = self.quant(x.dtype, self.rng.choice(FLOATS), shape)
        return [self.node("DequantizeLinear", x.key, *quant, **attributes)]

    def embed(self, x):
        """Rows of a quantised constant."""
        table = self.draw_values((self.rng.randint(1, 5), 5), self.rng.choice(QUANTISED))
        [real] = self.dequantize(Known(self.constant(table, table.dtype), [table] * RUNS))
        return [self.node("Gather", real, self.indices(len(table), (3,)))]

    def between_pairs(self, x):
        """A move as a quantising tool leaves it, mostly with one quantisation on both sides."""
        need(x.dtype in FLOATS)
        dtype = self.rng.choice(QUANTISED[:2])
        first = self.quant(dtype, x.dtype)

        def pair(key, quant):
            return self.node("DequantizeLinear", self.node("QuantizeLinear", key, *quant), *quant)

        source = self.node("Abs", x.key) if self.chance() else x.key
        move = self.rng.choice([self.transpose, self.concat, self.split, self.pad, self.reshape])
        moved = move(x._replace(key=pair(source, first)))
        return [pair(y, first if self.chance(0.7) else self.quant(dtype, x.dtype)) for y in moved]
