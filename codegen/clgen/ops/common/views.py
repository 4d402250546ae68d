"""Zero-copy concat and split: where each part lies inside the whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clgen.expr import Int
from clgen.expr.text import Printer
from clgen.ir import Buffer
from clgen.ops.common.lowering import lower
from clgen.ops.concat import Concat
from clgen.ops.split import Split
from clgen.spec import Input, Output, Spec, SpecError
from clgen.spec.errors import located

Sizes = Sequence[int | str]
# A tensor is described by its shape alone, or as a spec's input is.
TensorLike = Sizes | Mapping[str, Any] | Input


@dataclass(frozen=True)
class View:
    """A tensor inside a buffer. Strides and offset count elements, as they do in a spec."""

    shape: tuple[int | str, ...]
    strides: tuple[int | str, ...]
    offset: int | str = 0

    def to_dict(self) -> dict[str, Any]:
        """The fields of an input that reads this view; add its dtype."""
        return {"shape": list(self.shape), **self.as_output()}

    def as_output(self) -> dict[str, Any]:
        """The entry of "outputs" that makes a kernel write this view."""
        return {"strides": list(self.strides), "offset": self.offset}


def concat_views(
    parts: Sequence[TensorLike], axis: int, *, within: View | Mapping[str, Any] | None = None
) -> list[View]:
    """Where producers must write `parts` so that their concat needs no copy.

    The whole is dense unless `within` says where it lies: as a part of an outer concat, or as
    "strides" and "offset".

    >>> concat_views([(2, 3), (2, 1)], axis=1)[1]
    View(shape=(2, 1), strides=(4, 1), offset=3)
    """
    inputs = [_tensor(part, f"part {i}") for i, part in enumerate(parts)]
    with located("the whole"):
        output = Output.from_dict(within.as_output() if isinstance(within, View) else within or {})
    op = Concat(axis=axis)
    program = lower(Spec(inputs=inputs, ops=[op], outputs=[output]))
    _check_quantisation(inputs)
    (whole,) = program.outputs
    if isinstance(within, View):
        _check_same_shape(whole, within)
    return _parts(whole, op.axis, [part.shape[op.axis] for part in program.inputs])


def split_views(whole: TensorLike | View, axis: int, sizes: Sizes) -> list[View]:
    """Where consumers find the parts of `whole`, so that its split needs no copy.

    >>> split_views((2, 4), axis=1, sizes=[3, 1])[1]
    View(shape=(2, 1), strides=(4, 1), offset=3)
    """
    op = Split(axis=axis, sizes=sizes)
    program = lower(Spec(inputs=[_tensor(whole, "the whole")], ops=[op]))
    return _parts(program.inputs[0], op.axis, [part.shape[op.axis] for part in program.outputs])


def _tensor(tensor: TensorLike | View, label: str) -> Input:
    if isinstance(tensor, Input):
        return tensor
    if isinstance(tensor, View):
        tensor = tensor.to_dict()
    fields = tensor if isinstance(tensor, Mapping) else {"shape": tensor}
    # No view depends on the dtype. This default admits the zero points of all narrower types.
    with located(label):
        return Input.from_dict({"dtype": "int64", **fields})


def _check_quantisation(parts: Sequence[Input]) -> None:
    wanted = parts[0].quantization
    for i, part in enumerate(parts):
        if part.quantization != wanted:
            raise SpecError(
                f"part {i} needs requantising, which a view cannot do: its scale and zero point "
                f"are {part.quantization}, and part 0's are {wanted}. Have its producer write "
                "part 0's quantisation, or use a concat kernel"
            )


def _check_same_shape(whole: Buffer, within: View) -> None:
    (outer,) = lower(Spec(inputs=[_tensor(within, "within")], ops=[])).inputs
    if outer.shape != whole.shape:
        raise SpecError(
            f"the parts make up shape {list(whole.shape)}, but `within` has {list(outer.shape)}"
        )


def _parts(whole: Buffer, axis: int, sizes: Sequence[Int]) -> list[View]:
    shape, strides = list(whole.shape), tuple(map(_size, whole.strides))
    offset = whole.offset
    views = []
    for size in sizes:
        shape[axis] = size
        # An empty part at the end of a reversed axis would start before the buffer.
        start = max(offset, 0) if isinstance(offset, int) else offset
        views.append(View(tuple(map(_size, shape)), strides, _size(start)))
        offset += size * whole.strides[axis]
    return views


def _size(value: Int) -> int | str:
    return value if isinstance(value, int) else Printer()(value)
