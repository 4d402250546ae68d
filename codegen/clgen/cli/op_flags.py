"""The flags and examples of each `clgen emit OP`. Plain data, so that help needs no compiler."""

from typing import NamedTuple


class Flag(NamedTuple):
    """A flag whose text becomes one parameter of the op. `key` is needed if the names differ."""

    name: str
    metavar: str
    help: str
    required: bool = False
    key: str | None = None

    @property
    def parameter(self) -> str:
        return self.key or self.name.replace("-", "_")


class OpCommand(NamedTuple):
    """An op's subcommand. Each example is what follows `clgen emit OP`."""

    summary: str
    flags: list[Flag]
    examples: list[str]


def _required(name: str, metavar: str, help: str, key: str | None = None) -> Flag:
    return Flag(name, metavar, help, required=True, key=key)


_AXIS = _required("axis", "AXIS", "The axis; a negative one counts from the end.")
_BLOCK = _required("block", "LIST", "One block size for each spatial axis.")
_LAYOUT = Flag("layout", "LAYOUT", "NHWC (the default), NCHW, NWC, NCW, NDHWC or NCDHW.")
_BEGIN = _required("begin", "LIST", "The first index on each axis.")
_DEPTH_FLAGS = [
    _required("block-size", "SIZE", "The block's extent on every spatial axis."),
    _LAYOUT,
    Flag("mode", "MODE", "DCR (the default; TensorFlow) or CRD (PyTorch's pixel shuffle)."),
]
_JOIN_FLAGS = [
    _AXIS,
    Flag("to-scale", "SCALE", "The result's scale. Default: the first input's.", key="scale"),
    Flag("to-zero-point", "INT", "The result's zero point. Default: likewise.", key="zero_point"),
]

OP_COMMANDS = {
    "transpose": OpCommand(
        "Permute the axes, as numpy.transpose does.",
        [Flag("perm", "LIST", "For each result axis, its input axis. Default: reversed.")],
        [
            "--perm 0,3,1,2",
            "--perm 0,3,1,2 --shape n,224,224,3 --dtype uint8",
            "--shape 1024x768 --dtype fp16 --name flip",
        ],
    ),
    "relayout": OpCommand(
        "Convert between named layouts, plain or blocked.",
        [
            _required("from", "LAYOUT", "The input's layout, such as NHWC or NCHW4c."),
            _required("to", "LAYOUT", "The result's layout."),
            Flag("sizes", "AXIS=SIZE", "The true extents of blocked axes, to crop to."),
        ],
        [
            "--from NHWC --to NCHW",
            "--from NCHW --to NCHW4c --shape 1,58,56,56 --dtype float16",
            "--from NC4HW4 --to NHWC --sizes C=3 --shape 1,1,224,224,4",
        ],
    ),
    "rearrange": OpCommand(
        "Split, permute and merge axes, as einops.rearrange does.",
        [
            _required("pattern", "PATTERN", "An einops pattern."),
            Flag("sizes", "AXIS=SIZE", "The extents that the shape does not give."),
        ],
        [
            "--pattern 'b h w c -> b c (h w)'",
            "--pattern 'b (h p) w -> b h (w p)' --sizes p=16 --shape 1,224,224",
        ],
    ),
    "reshape": OpCommand(
        "Give the same elements another shape.",
        [_required("to", "LIST", "The new extents; one may be -1.", key="shape")],
        ["--shape n,7,7,512 --to n,-1"],
    ),
    "space_to_batch": OpCommand(
        "Pad the spatial axes, and move positions within a block into the batch.",
        [_BLOCK, Flag("paddings", "PAIRS", "Before and after, for each spatial axis."), _LAYOUT],
        [
            "--block 2,2",
            "--block 2,2 --paddings 2,3,2,3 --shape 1,33,33,960",
            "--block bh,bw --layout NCHW --dtype uint8 --scale 0.035 --zero-point zp",
        ],
    ),
    "batch_to_space": OpCommand(
        "Move blocks from the batch back into the spatial axes, and crop.",
        [_BLOCK, Flag("crops", "PAIRS", "Before and after, for each spatial axis."), _LAYOUT],
        ["--block 2,2", "--block 2,2 --crops 0,1,0,1 --shape 4,17,17,960"],
    ),
    "space_to_depth": OpCommand(
        "Move positions within a block into the channels.",
        _DEPTH_FLAGS,
        ["--block-size 2", "--block-size 2 --layout NCHW --shape 1,3,640,640"],
    ),
    "depth_to_space": OpCommand(
        "Move channels out into blocks of the spatial axes.",
        _DEPTH_FLAGS,
        ["--block-size 2", "--block-size 3 --layout NCHW --mode CRD --shape 1,27,360,640"],
    ),
    "concat": OpCommand(
        "Join the inputs along an axis that they have.",
        _JOIN_FLAGS,
        [
            "--axis 1 --rank 4 --inputs 3",
            "--axis -1 --shape 1,27,27,128 --shape 1,27,27,64",
            "--axis 0 --shape 8,4 --shape 2,4 --dtype uint8 --scale 0.5 --scale 0.25",
        ],
    ),
    "stack": OpCommand(
        "Join the inputs along a new axis.",
        _JOIN_FLAGS,
        ["--axis 0 --rank 2", "--axis -1 --shape 224,224 --inputs 3"],
    ),
    "split": OpCommand(
        "Cut an axis into parts.",
        [_AXIS, _required("sizes", "LIST", "The extent of each part.")],
        ["--axis 3 --sizes 58,58 --shape 1,28,28,116", "--axis 0 --sizes a,b --rank 2"],
    ),
    "unstack": OpCommand(
        "Give one result for each index of an axis, whose extent must be fixed.",
        [_AXIS],
        ["--axis -1 --shape h,w,3"],
    ),
    "pad": OpCommand(
        "Extend each axis, as numpy.pad does.",
        [
            _required("paddings", "PAIRS", "Before and after, for each axis."),
            Flag("mode", "MODE", "constant (the default), reflect, symmetric, edge or wrap."),
            Flag("value", "NUMBER", "The stored value of new elements. Default: the fill."),
        ],
        [
            "--paddings 0,0,1,1,1,1,0,0",
            "--paddings '[[2,2],[2,2]]' --mode reflect --shape 128,128",
            "--paddings 0,after --value -inf",
        ],
    ),
    "slice": OpCommand(
        "Take a box.",
        [_BEGIN, _required("size", "LIST", "The extents; -1 runs to the end.")],
        ["--begin 0,16,16,0 --size -1,224,224,-1 --shape n,256,256,3", "--begin y,x --size h,w"],
    ),
    "strided_slice": OpCommand(
        "Take begin:end:stride on each axis, as TensorFlow does.",
        [
            _BEGIN,
            _required("end", "LIST", "The index to stop before on each axis."),
            Flag("strides", "LIST", "The steps. Default: 1."),
            Flag("begin-mask", "INT", "Bit i set: ignore begin[i]."),
            Flag("end-mask", "INT", "Bit i set: ignore end[i]."),
            Flag("shrink-axis-mask", "INT", "Bit i set: take begin[i] and drop axis i."),
        ],
        [
            "--begin 0,1 --end 640,640 --strides 2,2 --shape 640,640",
            "--begin 0,0 --end 0,0 --strides 1,2 --end-mask 3",
        ],
    ),
    "tile": OpCommand(
        "Repeat the whole tensor along each axis.",
        [_required("multiples", "LIST", "The number of copies on each axis.")],
        ["--multiples 1,4,1", "--multiples 2,3 --shape 8,128"],
    ),
    "broadcast": OpCommand(
        "Stretch axes of extent 1 and add leading ones.",
        [_required("to", "LIST", "The result's extents.", key="shape")],
        ["--shape 1,768 --to n,197,768"],
    ),
    "reverse": OpCommand(
        "Reverse axes, as numpy.flip does.",
        [_required("axes", "LIST", "The axes to reverse.")],
        ["--axes -1 --shape h,w,3 --dtype uint8", "--axes 0,1 --rank 2"],
    ),
    "roll": OpCommand(
        "Rotate axes, as numpy.roll does.",
        [
            _required("shifts", "LIST", "How far the elements move on each axis."),
            _required("axes", "LIST", "The axes to rotate."),
        ],
        ["--shifts -3,-3 --axes 1,2 --shape 1,56,56,96", "--shifts s --axes 0 --rank 2"],
    ),
    "channel_shuffle": OpCommand(
        "Split an axis into groups, and interleave them.",
        [_required("groups", "SIZE", "The number of groups, which divides the axis."), _AXIS],
        ["--groups 2 --axis 1 --shape 1,116,28,28", "--groups 4 --axis -1 --rank 4"],
    ),
    "cast": OpCommand(
        "Convert to another element type.",
        [_required("to", "DTYPE", "The result's element type.", key="dtype")],
        ["--to float16 --rank 1", "--dtype uint8 --to float32 --shape 224,224,3"],
    ),
    "quantize": OpCommand(
        "Compute saturate(rint(x / scale) + zero_point).",
        [
            _required("to", "DTYPE", "The result's integer type.", key="dtype"),
            _required("scale", "SCALE", "The result's scale."),
            Flag("zero-point", "INT", "The result's zero point. Default: 0."),
        ],
        [
            "--to uint8 --scale 0.0039 --zero-point 128 --shape 1,224,224,3",
            "--to int8 --scale s --zero-point zp --rank 1",
        ],
    ),
    "dequantize": OpCommand(
        "Compute (x - zero_point) * scale.",
        [Flag("to", "DTYPE", "The result's element type. Default: float32.", key="dtype")],
        ["--dtype uint8 --scale 0.0039 --zero-point 128 --to float16 --rank 1"],
    ),
}
