"""Bad specs are refused with the op's position, the parameter and the shapes."""

import time

import pytest

from clgen.ops import lower
from clgen.spec import SpecError, parse_spec

from .index_form import one_op

SHAPE = [3, 5, 6, 7]
NO_PADDING = [[0, 0]] * 4


def refusal(spec):
    with pytest.raises(SpecError) as caught:
        lower(parse_spec(spec))
    return str(caught.value)


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        ({"op": "transpose", "perm": [1, 0]}, "perm [1, 0] needs one entry per axis: 4, not 2"),
        ({"op": "relayout", "from": "NCHW4c", "to": "NCHW"}, "from: layout NCHW4c needs rank 5"),
        ({"op": "relayout", "from": "NCW4c", "to": "NCW"}, "axis 3 (7) must equal the block"),
        ({"op": "relayout", "from": "NCW7c", "to": "NCW", "sizes": {"C": 36}}, "sizes[C] (36)"),
        ({"op": "relayout", "from": "NCHW", "to": "NHWC", "sizes": {"C": 4}}, "sizes[C] (4)"),
        ({"op": "rearrange", "pattern": "a b -> b a"}, "pattern 'a b -> b a'"),
        ({"op": "rearrange", "pattern": "(a b) ... -> a b ...", "sizes": {"b": 2}}, "axis 0 (3)"),
        ({"op": "rearrange", "pattern": "1 ... -> ..."}, "axis 0 (3) must equal 1"),
        ({"op": "reshape", "shape": [4, 5]}, "shape [4, 5] holds 20 elements, but must hold 630"),
        ({"op": "reshape", "shape": [4, -1]}, "(630) must be a multiple"),
        ({"op": "reshape", "shape": [0, -1]}, "axis 1 cannot be derived"),
        ({"op": "space_to_batch", "block": [1, 4]}, "(6) must be a multiple of block[1] (4)"),
        ({"op": "space_to_batch", "block": [1, 1, 1], "layout": "NCHW"}, "needs rank 5"),
        ({"op": "batch_to_space", "block": [2, 1]}, "axis 0 (3) must be a multiple of block"),
        ({"op": "batch_to_space", "block": [3], "crops": [[8, 8]]}, "crops[0] (8, 8)"),
        ({"op": "space_to_depth", "block_size": 2}, "axis 1 (5) must be a multiple of block_size"),
        ({"op": "depth_to_space", "block_size": 7}, "axis 3 (7) must be a multiple of block_size"),
        ({"op": "concat", "axis": 4}, "axis: 4 is out of range; use -4 to 3"),
        ({"op": "concat", "axis": 0, "scale": 0.5}, "need quantised operands"),
        ({"op": "stack", "axis": -6}, "axis: -6 is out of range; use -5 to 4"),
        ({"op": "split", "axis": 1, "sizes": [2, 2]}, "sizes (4) must equal axis 1 (5)"),
        ({"op": "unstack", "axis": 7}, "axis: 7"),
        ({"op": "pad", "paddings": [[1, 1]]}, "paddings needs one entry per axis: 4, not 1"),
        ({"op": "pad", "paddings": NO_PADDING, "value": 2**31}, "value (2147483648)"),
        ({"op": "pad", "paddings": NO_PADDING, "value": 1.5}, "value (1.5) must be a whole"),
        ({"op": "pad", "paddings": NO_PADDING, "value": "nan"}, "value (nan) must be a whole"),
        ({"op": "slice", "begin": [0], "size": [1]}, "begin needs one entry per axis"),
        ({"op": "slice", "begin": [0, 3, 0, 0], "size": [1, 3, 1, 1]}, "size[1] (6) must not pass"),
        ({"op": "strided_slice", "begin": [0] * 5, "end": [1] * 5}, "begin has 5 entries"),
        ({"op": "strided_slice", "begin": [3], "end": [4], "shrink_axis_mask": 1}, "begin[0] (3)"),
        ({"op": "broadcast", "shape": [3, 5, 6, 14]}, "axis 3 (7) must be 1 or equal shape[3]"),
        ({"op": "broadcast", "shape": [7]}, "shape [7] needs at least the operand's rank"),
        ({"op": "reverse", "axes": [3, -1]}, "axes [3, -1] names an axis twice"),
        ({"op": "roll", "shifts": [1], "axes": [4]}, "axes: 4"),
        ({"op": "channel_shuffle", "groups": 2, "axis": 1}, "must be a multiple of groups (2)"),
        ({"op": "quantize", "dtype": "uint8", "scale": 1}, "must be a float, not int32"),
        ({"op": "dequantize"}, "not quantised"),
    ],
)
def test_message_names_op_parameter_and_shape(op, cause):
    spec = one_op({"op": "reverse", "axes": [0]}, SHAPE)
    spec["ops"].append(op)
    message = refusal(spec)
    assert message.startswith(f"ops[1] ({op['op']}): ")
    assert cause in message
    assert str(SHAPE) in message


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"shape": [3, 3]}, "axis 0 of operand 1 (3) must equal that of operand 0 (2)"),
        ({"shape": [2]}, "operand 1 [2] must have operand 0's rank"),
        ({"dtype": "uint8"}, "operand 1 is uint8 but operand 0 is int32"),
        ({"scale": 0.5}, "only one of operands 0 and 1 is quantised"),
    ],
)
def test_operands_that_do_not_join(other, cause):
    spec = one_op({"op": "concat", "axis": 1}, [2, 3], [2, 3])
    spec["inputs"][1] |= other
    assert cause in refusal(spec)


def test_a_message_lists_only_the_first_of_many_shapes():
    message = refusal(one_op({"op": "concat", "axis": 0}, *[[1, 2]] * 999, [1, 3]))
    assert "axis 1 of operand 999 (3)" in message
    assert len(message) < 200


def test_an_empty_axis_has_nothing_to_repeat():
    op = {"op": "pad", "paddings": [[0, 0], [1, 0]], "mode": "edge"}
    assert "axis 1 (0) must not be empty" in refusal(one_op(op, [2, 0]))


def test_complex_numbers_cannot_be_cast():
    op = {"op": "cast", "dtype": "float32"}
    assert "complex types cannot be cast" in refusal(one_op(op, [2], dtype="complex64"))


def test_a_cast_drops_quantisation():
    spec = one_op({"op": "cast", "dtype": "int32"}, [2], scale=0.5)
    spec["ops"].append({"op": "dequantize"})
    assert "not quantised" in refusal(spec)


@pytest.mark.parametrize(
    ("spec", "limit"),
    [
        (one_op({"op": "stack", "axis": 0}, [1] * 32), "limit of 32"),
        (one_op({"op": "tile", "multiples": [2**30, 2**30]}, [2, 2]), "2^48"),
        (one_op({"op": "tile", "multiples": [2**62] * 32}, [2] * 32), "2^48"),
        (one_op({"op": "pad", "paddings": [[2**62, 2**62]], "mode": "wrap"}, [3]), "2^48"),
        (one_op({"op": "broadcast", "shape": [2**30, 2**30, "n"]}, ["n"]), "2^48"),
        (one_op({"op": "unstack", "axis": 0}, [2**40]), "4,096"),
        (one_op({"op": "unstack", "axis": 0}, [4096]), "4,096"),
    ],
)
def test_limits_are_refused_quickly(spec, limit):
    start = time.process_time()
    assert limit in refusal(spec)
    assert time.process_time() - start < 2


def test_the_largest_tensor_is_accepted():
    program = lower(parse_spec(one_op({"op": "transpose"}, [2**20, 2**28])))
    assert program.outputs[0].shape == (2**28, 2**20)
