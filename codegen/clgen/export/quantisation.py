"""What a kernel assumes of its tensors' numbers, for hosts whose tensors carry a quantisation."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from clgen.spec import Layout, Spec, run_graph


class Meaning(NamedTuple):
    """Of one input or output. A parameter is a number, a symbol, or None if it does not matter."""

    family: int  # the first tensor that holds the same bits
    converts: bool
    scale: float | str | None
    zero_point: int | str | None


@dataclass(eq=False)
class _Family:
    """Tensors between which bits only move."""

    quantisation: tuple[float | str, int | str] = (1.0, 0)
    uses: frozenset[str] = frozenset()
    is_quantised: bool = False
    merged_into: "_Family | None" = None

    @property
    def root(self) -> "_Family":
        family = self
        while family.merged_into:
            family = family.merged_into
        return family


_FILLS = frozenset({"zero_point"})
_NUMBERS = frozenset({"dtype"})
_QUANTISED = _FILLS | _NUMBERS | {"scale"}


def meanings(spec: Spec, output_count: int) -> list[Meaning]:
    """One for each input, then each output."""

    def results(position: int, op: Any, operands: list[_Family]) -> list[_Family]:
        # An op's results are all of one family, so their number matters only for their names.
        unnamed = output_count if position == len(spec.ops) - 1 else 1
        return [_result(op, [x.root for x in operands])] * len(op.results or range(unnamed))

    inputs = [
        _Family(x.quantization or (1.0, 0), is_quantised=bool(x.quantization)) for x in spec.inputs
    ]
    outputs = [family for _, _, family in run_graph(spec, inputs, results)]
    roots = [family.root for family in [*inputs, *outputs]]
    return [
        Meaning(
            roots.index(root),
            "dtype" in root.uses,
            root.quantisation[0] if "scale" in root.uses else None,
            root.quantisation[1] if "zero_point" in root.uses else None,
        )
        for root in roots
    ]


def _result(op: Any, operands: list[_Family]) -> _Family:
    first = operands[0]
    match op.op:
        case "dequantize" if op.scales is None and len(operands) == 1:
            first.uses |= _QUANTISED
            return _Family(uses=_NUMBERS)
        case "gather" | "gather_elements" | "gather_nd" | "scatter_nd" | "update_slice":
            update = {"scatter_nd": 2, "update_slice": 1}.get(op.op, 0)
            for number, operand in enumerate(operands):
                if number not in (0, update):
                    operand.uses |= _NUMBERS
                elif operand is not first:
                    operand.merged_into, first.uses = first, first.uses | operand.uses
        case "pack_int4" | "unpack_int4" if getattr(op, "dtype", None) is None:
            first.uses |= _NUMBERS
        case "quantize" if op.scale is not None:
            first.uses |= _QUANTISED if first.is_quantised else _NUMBERS
            return _Family((op.scale, op.zero_point), _QUANTISED, is_quantised=True)
        case "unpack_int4" if first.is_quantised:
            first.uses |= _QUANTISED
            return _Family(first.quantisation, _NUMBERS, is_quantised=True)
        case _ if op.computes:
            for operand in operands:
                operand.uses |= _NUMBERS
            return _Family(uses=_NUMBERS)
        case "concat" | "stack":
            return _joined(op, operands)
        case "pad" if op.mode == "constant" and op.value is None:
            first.uses |= _FILLS if any(map(any, op.paddings)) else set()
        case "space_to_batch" if any(map(any, op.paddings or ())):
            first.uses |= _FILLS
        case "relayout" if Layout.parse(op.target).blocks:
            first.uses |= _FILLS
    return first


def _joined(op: Any, operands: list[_Family]) -> _Family:
    """Operands with another quantisation than the result's are converted, and the rest moved."""
    scale, zero_point = operands[0].quantisation
    result = _Family((op.scale or scale, zero_point if op.zero_point is None else op.zero_point))
    result.is_quantised = operands[0].is_quantised
    for operand in operands:
        if operand.quantisation == result.quantisation:
            operand.merged_into = result
        else:
            operand.uses |= _QUANTISED
        result.uses |= operand.uses
    return result
