"""What clgen-ops.h declares, as data for its templates."""

MOST_RANK = 12

# In the order of `clgen_kind`, with the members that each reads. Those that only select come first.
KINDS = {
    "copy": "none: for a relayout or a conversion",
    "transpose": "perm",
    "reverse": "axes",
    "slice": "begin, size",
    "strided_slice": "begin, end, strides, and the three masks",
    "reshape": "shape",
    "concat": "axis",
    "split": "axis, sizes",
    "pad": "paddings, mode, value",
    "tile": "multiples",
    "roll": "shifts, axes",
    "channel_shuffle": "groups, axis",
    "space_to_batch": "block, paddings, channels_first",
    "batch_to_space": "block, crops, channels_first",
    "space_to_depth": "block_size, channels_first, crd",
    "depth_to_space": "block_size, channels_first, crd",
}

# These follow. All but the first take further inputs, and `ops/sides.j2` has them.
MORE_KINDS = {
    "upsample": "multiples",
    "gather": "axis, batch_dims. Inputs: data, indices",
    "gather_elements": "axis. Inputs: data, indices",
    "update_slice": "axis, batch_dims, length. Inputs: update, position",
    "dequantize": "axis. Inputs: data, scales",
    "normalize": "axis. Inputs: data, means, deviations",
}
ALL_KINDS = KINDS | MORE_KINDS

PAD_MODES = ("constant", "reflect", "symmetric", "edge", "wrap")

# The integer members of the two structs, and how many indices each takes.
OPERATOR_MEMBERS = {
    **dict.fromkeys(("kind", "count", "axis", "begin_mask", "end_mask", "shrink_axis_mask"), 0),
    **dict.fromkeys(("block_size", "groups", "channels_first", "crd", "mode", "rounding"), 0),
    **dict.fromkeys(("batch_dims", "length"), 0),
    **dict.fromkeys(("perm", "axes", "shape", "multiples", "shifts", "begin", "size", "end"), 1),
    **{"strides": 1, "block": 1, "paddings": 2, "crops": 2},
}
OPERAND_MEMBERS = {
    **dict.fromkeys(("dtype", "rank", "offset", "zero_point", "storage"), 0),
    **dict.fromkeys(("block", "block_axis", "first_lane", "block_stride", "shares_blocks"), 0),
    **{"shape": 1, "strides": 1, "nhwc": 1},
}
