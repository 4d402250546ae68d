"""Random TFLite models: movement, shape arithmetic, quantisation and stale shapes."""

from types import MappingProxyType

import numpy as np

from .random_graph import RUNS, RandomGraph, declared_shape, need
from .tflite_tools import Builder

QUANTISED = ("uint8", "int8", "int16")
REQUANTISED = {
    "float32": QUANTISED,
    "uint8": ("uint8", "int8"),
    "int8": ("uint8", "int8"),
    "int16": ("int8", "int16", "int32"),
    "int32": ("int8", "int16"),
}


class RandomTflite(RandomGraph):
    """LiteRT aborts on some bad parameters, so the pieces check more than ONNX's do."""

    PIECES = MappingProxyType(
        {"compute": 4, "pool": 2, "read_shape": 2, "transpose": 4, "concat": 5, "pack": 2}
        | {"split": 2, "unpack": 1, "slice": 2, "strided_slice": 5, "pad": 4, "mirror_pad": 2}
        | {"tile": 1, "broadcast": 1, "reshape": 4, "regroup": 2, "reverse": 1, "gather": 2}
        | {"blocks": 2, "batches": 2, "resize": 2, "cast": 2, "quantize": 6, "dequantize": 4}
        | {"gather_nd": 2, "update": 2, "normalise": 4, "per_axis": 2}
    )

    def __init__(self, seed, folder):
        super().__init__(seed, folder)
        self.draft, self.sliced = Builder(), []

    def save(self, outputs):
        self.draft.graph.outputs = outputs
        return self.draft.save(self.folder)

    def finish(self, outputs):
        """Record the shapes of one run. An edited model may not say which extents are dynamic."""
        graph = self.draft.graph
        for x in self.tensors:
            if x.key not in graph.inputs:
                tensor = graph.tensors[x.key]
                tensor.shape = list(x.values[0].shape)
                if self.chance(0.7) or x.key in self.sliced:  # SLICE believes the file.
                    extents = map(x.extents, range(x.rank))
                    tensor.shapeSignature = [n[0] if len(set(n)) == 1 else -1 for n in extents]
        return self.save([x.key for x in outputs])

    def draw_quant(self, dtype):
        scale, zero_point = super().draw_quant(dtype)
        return scale, zero_point if dtype in ("uint8", "int8") else 0

    def quant(self, x):
        found = self.draft.graph.tensors[x.key].quantization
        return found and (found.scale[0], found.zeroPoint[0])

    def add_data_input(self):
        dtype = self.rng.choice([*["float32"] * 3, *QUANTISED, "uint8", "int32"])
        shapes, declared = self.draw_extents()
        quant = self.draw_quant(dtype) if dtype in QUANTISED else None
        key = self.draft.input([n or -1 for n in declared], dtype, quant)
        self.tensors.append(self.feed(key, [self.draw_values(shape, dtype) for shape in shapes]))

    def move(self, kind, x, *parameters, table=None, **fields):
        return [self.draft.op(kind, [x.key, *parameters], [self.like(x)], table, **fields)]

    def like(self, x):
        """Now and then with another quantisation, which most operators ignore."""
        is_odd = self.quant(x) and self.chance(0.1)
        return self.draft.tensor((), x.dtype, self.draw_quant(x.dtype) if is_odd else self.quant(x))

    def constant(self, *args):
        return self.draft.constant(*args)

    # Shape arithmetic, on vectors of one int32.

    def integers(self, kind, *inputs, table=None, dtype="int32", **fields):
        return self.draft.op(kind, list(inputs), [self.draft.tensor((), dtype)], table, **fields)

    def shape(self, x):
        return self.integers("SHAPE", x.key, table="Shape", outType=2)

    def extent(self, x, axis):
        bounds = (self.constant([n]) for n in (axis % x.rank, axis % x.rank + 1, 1))
        return self.integers("STRIDED_SLICE", self.shape(x), *bounds, table="StridedSlice")

    def size(self, depth=2):
        """A small number that is worked out when the model runs."""
        if not depth or self.chance(0.25):
            if self.chance(0.15):
                values = [np.int32([self.rng.randint(-2, 4)]) for _ in range(RUNS)]
                return self.feed(self.draft.input([1], "int32"), values).key
            x = self.rng.choice(self.tensors)
            return self.extent(x, self.axis(x))
        a, b = self.size(depth - 1), self.constant([self.rng.choice([1, 2, 2, 3, 4, -2])])
        match self.rng.randrange(5):
            case 0:
                dtype = self.rng.choice(["bool", "uint8", "int64", "float32"])
                return self.integers("CAST", self.integers("CAST", a, dtype=dtype))
            case 1:
                kind = self.rng.choice(["FLOOR_DIV", "FLOOR_MOD", "MINIMUM", "MAXIMUM"])
                return self.integers(kind, a, b)
        table = self.rng.choice(["Add", "Sub", "Sub", "Mul", "Div"])
        operands = [a, b] if table == "Div" else self.rng.sample([a, b], 2)
        activation = self.rng.choice([0, 0, 0, 1, 2, 3])
        return self.integers(
            table.upper(), *operands, table=table, fusedActivationFunction=activation
        )

    def number(self, *choices, least=None):
        """A plain number, or a list of the tensor that holds one."""
        if self.chance(0.75):
            return self.rng.choice(choices)
        if least is None:
            return [self.size()]
        return [self.integers("MAXIMUM", self.size(), self.constant([least]))]

    def vector(self, items):
        if all(isinstance(item, int) for item in items):
            return self.constant(items)
        parts = [self.constant([item]) if isinstance(item, int) else item[0] for item in items]
        return self.integers("CONCATENATION", *parts, table="Concatenation")

    # Nodes that stay in the model.

    def compute(self, x):
        return self.move("MAXIMUM", x, self.rng.choice(self.partners(x)).key)

    def pool(self, x):
        need(x.rank == 4 and x.least(1) > 1 and x.least(2) > 1)
        window = dict.fromkeys(["strideH", "strideW", "filterHeight", "filterWidth"], 2)
        return self.move("MAX_POOL_2D", x, table="Pool2D", padding=self.rng.randrange(2), **window)

    def read_shape(self, x):
        need(x.rank)
        return [self.integers("FILL", self.shape(x), self.constant(7))]

    # Movement.

    def transpose(self, x):
        need(x.rank)
        return self.move("TRANSPOSE", x, self.constant(self.rng.sample(range(x.rank), x.rank)))

    def concat(self, x):
        axis = self.axis(x)
        others = self.rng.choices(self.partners(x, axis), k=self.rng.randint(0, 2))
        quant = self.draw_quant(x.dtype) if self.quant(x) and self.chance() else self.quant(x)
        parts, result = [part.key for part in [*others, x]], self.draft.tensor((), x.dtype, quant)
        return [self.draft.op("CONCATENATION", parts, [result], "Concatenation", axis=axis)]

    def pack(self, x):
        other, axis = self.rng.choice(self.partners(x)), self.rng.randint(-1, x.rank)
        return self.move("PACK", x, other.key, table="Pack", valuesCount=2, axis=axis)

    def split(self, x):
        axis, results = self.axis(x), [self.like(x), self.like(x)]
        need(x.least(axis) > 1)
        if self.chance():
            self.draft.op("SPLIT", [self.constant(axis), x.key], results, "Split", numSplits=2)
        else:
            inputs = [x.key, self.constant(self.rng.sample([1, -1], 2)), self.constant(axis)]
            self.draft.op("SPLIT_V", inputs, results, "SplitV", numSplits=2)
        return results

    def unpack(self, x):
        axis = self.axis(x)
        need(x.least(axis))
        results = [self.like(x) for _ in range(x.least(axis))]
        self.draft.op("UNPACK", [x.key], results, "Unpack", num=len(results), axis=axis)
        return results

    def slice(self, x):
        need(x.rank)
        begin = [self.rng.randint(0, x.least(axis) // 2) for axis in range(x.rank)]
        size = [self.number(-1, -1, 1, least=-1) for _ in begin]
        self.sliced += self.move("SLICE", x, self.vector(begin), self.vector(size))
        return self.sliced[-1:]

    def strided_slice(self, x):
        need(x.rank and all(value.size for value in x.values))
        steps = self.rng.choices([1, 1, 1, 2, -1, -2], k=x.rank)
        begin = [self.number(*((0, 1, -2, -9) if n > 0 else (-1, 2, 9))) for n in steps]
        end = [self.number(*((99, -1, 3) if n > 0 else (-99, 0, -4))) for n in steps]
        masks = {name: self.rng.getrandbits(x.rank) for name in ("beginMask", "endMask")}
        if self.chance(0.3):
            axis = self.rng.randrange(x.rank)
            begin[axis], steps[axis] = self.rng.randrange(-x.least(axis), x.least(axis)), 1
            masks["shrinkAxisMask"] = 1 << axis
        parameters = map(self.vector, (begin, end, steps))
        return self.move("STRIDED_SLICE", x, *parameters, table="StridedSlice", **masks)

    def pad(self, x):
        need(x.rank)
        amounts = [0] * (2 * x.rank)
        for place in self.rng.sample(range(len(amounts)), 2):
            amounts[place] = self.number(1, 2, least=0)
        if all(isinstance(amount, int) for amount in amounts):
            paddings = self.constant(np.reshape(amounts, (-1, 2)))
        else:
            paddings = self.integers("RESHAPE", self.vector(amounts), self.constant([-1, 2]))
        if self.chance():
            return self.move("PAD", x, paddings)
        value = self.constant(self.draw_values((), x.dtype), x.dtype, self.quant(x))
        return self.move("PADV2", x, paddings, value)

    def mirror_pad(self, x):
        need(x.rank and all(value.size for value in x.values))
        mode = self.rng.randrange(2)
        most = [min(2, x.least(axis) - 1 + mode) for axis in range(x.rank)]
        paddings = self.constant([[self.rng.randint(0, n) for _ in range(2)] for n in most])
        return self.move("MIRROR_PAD", x, paddings, table="MirrorPad", mode=mode)

    def tile(self, x):
        need(x.rank and all(value.size for value in x.values))
        multiples = [self.number(1, 1, 2, least=1) for _ in range(x.rank)]
        return self.move("TILE", x, self.vector(multiples))

    def broadcast(self, x):
        shape = [self.number(2, 3, least=1), *([self.extent(x, axis)] for axis in range(x.rank))]
        return self.move("BROADCAST_TO", x, self.vector(shape))

    def reshape(self, x):
        need(all(value.size for value in x.values))
        axes = self.rng.sample(range(x.rank), self.rng.randint(0, x.rank))
        shape = [[self.extent(x, axis)] if self.chance() else x.least(axis) for axis in axes]
        shape.insert(self.rng.randint(0, len(shape)), -1)
        if self.chance(0.3) and all(isinstance(extent, int) for extent in shape):
            # LiteRT reads the options unless the operand is a vector of int32.
            operand = [self.constant(shape[::-1], "int64")] if self.chance() else []
            return self.move("RESHAPE", x, *operand, table="Reshape", newShape=shape)
        return self.move("RESHAPE", x, self.vector(shape))

    def regroup(self, x):
        if self.chance():
            return self.move("SQUEEZE", x, table="Squeeze", squeezeDims=[self.axis(x)])
        return self.move("EXPAND_DIMS", x, self.constant(self.rng.randint(-1, x.rank)))

    def reverse(self, x):
        need(all(value.size for value in x.values))
        return self.move("REVERSE_V2", x, self.constant([self.axis(x)]))

    def given(self, values, quant=None):
        """One of these values as a constant, or all as an input."""
        dtype, shape = values[0].dtype.name, declared_shape(values)
        if None not in shape and self.chance():
            return self.constant(values[0], dtype, quant)
        key = self.draft.input([-1 if n is None else n for n in shape], dtype, quant)
        return self.feed(key, values).key

    def indices(self, extents, shapes, dtype=None):
        dtype = dtype or self.rng.choice(["int32", "int64"])
        return self.given([np.asarray(self.numbers.integers(0, extents, n), dtype) for n in shapes])

    def gather(self, x):
        axis, rows = self.axis(x), self.rng.choice([(), (), (3,), (2, 2)])
        need(all(value.size for value in x.values))
        batch = int(axis % x.rank > 0 and self.chance(0.3))
        at = self.indices(x.least(axis), [value.shape[:batch] + rows for value in x.values])
        return self.move("GATHER", x, at, table="Gather", axis=axis, batchDims=batch)

    def gather_nd(self, x):
        need(x.rank and all(value.size for value in x.values))
        if x.rank > 1 and self.chance(0.3):
            at = self.indices(x.least(0), [(3,)] * RUNS, "int32")
            return [self.draft.op("EMBEDDING_LOOKUP", [at, x.key], [self.like(x)])]
        extents = [x.least(axis) for axis in range(self.rng.randint(1, x.rank))]
        shape = (*self.rng.choice([(), (3,), (2, 2)]), len(extents))
        return self.move("GATHER_ND", x, self.indices(extents, [shape] * RUNS))

    def update(self, x):
        need(x.rank and all(value.size for value in x.values))
        shape = [self.rng.randint(1, x.least(axis)) for axis in range(x.rank)]
        new = self.given([self.draw_values(shape, x.dtype) for _ in range(RUNS)], self.quant(x))
        at = self.given([np.int32(self.numbers.integers(-1, 5, x.rank)) for _ in range(RUNS)])
        return self.move("DYNAMIC_UPDATE_SLICE", x, new, at)

    def normalise(self, x):
        need(x.dtype == "float32" and all(value.size for value in x.values))
        table, side = self.rng.choice(["Add", "Sub", "Mul", "Div"]), self.draw_broadcast(x)
        operands = self.rng.sample([x.key, self.given(side)], 2)
        activation = {"fusedActivationFunction": int(self.chance(0.1))}
        y = self.draft.op(table.upper(), operands, [self.like(x)], table, **activation)
        return self.transpose(x._replace(key=y)) if self.chance() else [y]

    def blocks(self, x):
        need(x.rank == 4)
        if self.chance():
            return self.move("SPACE_TO_DEPTH", x, table="SpaceToDepth", blockSize=2)
        return self.move("DEPTH_TO_SPACE", x, table="DepthToSpace", blockSize=2)

    def batches(self, x):
        need(x.rank in (3, 4) and all(value.size for value in x.values))
        blocks = self.constant(self.rng.choices([1, 2], k=x.rank - 2))
        if self.chance():
            paddings = self.numbers.integers(0, 2, (x.rank - 2, 2))
            return self.move("SPACE_TO_BATCH_ND", x, blocks, self.constant(paddings))
        crops = [[0, self.rng.randrange(2)]] * (x.rank - 2)
        return self.move("BATCH_TO_SPACE_ND", x, blocks, self.constant(crops))

    def resize(self, x):
        need(x.rank == 4 and all(value.size for value in x.values))
        size = self.constant([x.least(axis) * self.rng.randint(2, 6) // 2 for axis in (1, 2)])
        mode = self.rng.choice([{}, {"alignCorners": True}, {"halfPixelCenters": True}])
        return self.move("RESIZE_NEAREST_NEIGHBOR", x, size, table="ResizeNearestNeighbor", **mode)

    # Conversions.

    def cast(self, x):
        dtype = self.rng.choice(["float32", "float32", "float16", "int32", "int64", "bool", "int8"])
        return [self.integers("CAST", x.key, dtype=dtype)]

    def quantize(self, x):
        need(x.dtype == "float32" or (x.dtype in REQUANTISED and self.quant(x)))
        dtype = self.rng.choice(REQUANTISED[x.dtype])
        result = self.draft.tensor((), dtype, self.draw_quant(dtype))
        return [self.draft.op("QUANTIZE", [x.key], [result])]

    def dequantize(self, x):
        need(x.dtype == "float16" or self.quant(x))
        return [self.integers("DEQUANTIZE", x.key, dtype="float32")]

    def per_axis(self, x):
        need(x.dtype == "float32")
        axis, dtype = self.axis(x) % x.rank, self.rng.choice(QUANTISED[:2])
        need(x.least(axis) > 1 and all(v.size and v.shape[axis] == x.least(axis) for v in x.values))
        pairs = [self.draw_quant(dtype) for _ in range(x.least(axis))]
        shape = [x.least(axis) if each == axis else -1 for each in range(x.rank)]
        stored = self.draft.tensor(shape, dtype, (*zip(*pairs, strict=True), axis))
        self.draft.op("QUANTIZE", [x.key], [stored])
        y = self.integers("DEQUANTIZE", stored, dtype="float32")
        return self.transpose(x._replace(key=y))
