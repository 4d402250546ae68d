"""Rewrites a spec of fixed shapes as a runtime would write it, with its extents as symbols.

Extents that must agree share a symbol. Parameters stay fixed, such as paddings and the size of a
block or window, as does the extent that gives an unstack its number of results.
"""

import math
from collections.abc import Sequence
from typing import Any

from clgen.expr import Int, product
from clgen.ops import lower
from clgen.reference.graph import Graph
from clgen.spec import Layout, Spec, SpecError, bind, parse_spec
from clgen.spec.wiring import input_names

Document = dict[str, Any]
Place = tuple[int, int]  # an input's number, and one of its axes


def open_extents(spec: Spec) -> tuple[Spec, dict[str, int]]:
    """The general spec, and the values with which it does what `spec` does."""
    symbols = _Symbols()
    document = spec.to_dict()
    _open_inputs(spec, document, symbols)
    for at, op in enumerate(document["ops"]):
        if op["op"] == "split":
            op["sizes"] = [symbols.of((at, part), size) for part, size in enumerate(op["sizes"])]
        elif op["op"] in ("reshape", "strided_slice"):
            general = _operand(document, at)
            [operand] = lower(general).outputs
            [fixed] = lower(bind(general, symbols.values)).outputs
            _follow_operand(op, operand.shape, [int(str(extent)) for extent in fixed.shape])
    return parse_spec(document), symbols.values


class _Symbols:
    def __init__(self) -> None:
        self.values: dict[str, int] = {}
        self._names: dict[object, str] = {}

    def of(self, role: object, value: int) -> str:
        name = self._names.setdefault((role, value), f"extent{len(self._names)}")
        self.values[name] = value
        return name


def _open_inputs(spec: Spec, document: Document, symbols: _Symbols) -> None:
    joined = next((at for at, op in enumerate(spec.ops) if op.op == "concat"), None)
    unstacks = any(op.op == "unstack" for op in spec.ops)
    results = len(lower(spec).outputs) if unstacks else 0
    parameters = _parameters(spec)
    broadcasts = any(getattr(op, "value", 0) is None and op.computes for op in spec.ops)
    for number, tensor in enumerate(document["inputs"]):
        shape = tensor["shape"] = list(tensor["shape"])
        unpack = unpacking(spec, document, number)
        layout = Layout.parse(unpack["from"]) if unpack else None
        for axis, extent in enumerate(shape[: len(layout.axes)] if layout else shape):
            if unstacks and _results_with(spec.to_dict(), (number, axis)) != results:
                continue
            if extent in parameters:
                continue
            if unpack and layout and (letter := layout.axes[axis]) in unpack.get("sizes", {}):
                count = symbols.of(("count", number, axis), unpack["sizes"][letter])
                block = layout.block(letter) or 1
                is_tight = -(-unpack["sizes"][letter] // block) == extent
                unpack["sizes"] = {**unpack["sizes"], letter: count}
                if is_tight:
                    shape[axis] = f"({count} + {block - 1}) // {block}"
                    continue
            is_own = joined is not None and _results_with(_upto(spec, joined), (number, axis))
            role = "axis", None if broadcasts else axis, number if is_own else None
            shape[axis] = symbols.of(role, extent)


def _parameters(spec: Spec) -> set[int]:
    """The extents that a list of constants fixes, or that count an index's coordinates."""
    lists = (
        getattr(op, key, None) for op in spec.ops if op.computes for key in ("value", "scales")
    )
    steps = (step.definition for step in Graph(spec, {}).steps)
    depths = {each.operands[1].shape[-1] for each in steps if each.op.op.endswith("_nd")}
    return depths | {len(each) for each in lists if isinstance(each, tuple)}


def unpacking(spec: Spec, document: Document, number: int) -> Document | None:
    """The relayout that reads an input."""
    name = input_names(spec)[number]
    for at, op in enumerate(document["ops"]):
        if op["op"] == "relayout" and name in op.get("in", [name] if at == 0 else []):
            return op  # type: ignore[no-any-return]
    return None


def _upto(spec: Spec, last: int) -> Document:
    document = spec.to_dict()
    return {"inputs": document["inputs"], "ops": document["ops"][: last + 1]}


def _results_with(document: Document, longer: Place) -> int:
    """How many results there are once that extent is doubled; 0 if the ops then do not apply."""
    number, axis = longer
    tensor = document["inputs"][number]
    tensor["shape"] = [n * 2 if at == axis else n for at, n in enumerate(tensor["shape"])]
    try:
        return len(lower(parse_spec(document)).outputs)
    except SpecError:
        return 0


def _operand(document: Document, at: int) -> Spec:
    """A spec whose result is what an op reads."""
    outputs = [{"name": name} for name in document["ops"][at].get("in", [])]
    ops = document["ops"][:at]
    return parse_spec({"inputs": document["inputs"], "ops": ops, "outputs": outputs})


def _follow_operand(op: Document, general: Sequence[Int], fixed: Sequence[int]) -> None:
    """Put the operand's extents in place of the numbers that repeat them."""
    if op["op"] == "strided_slice":
        ends = enumerate(op["end"])
        op["end"] = [str(general[axis]) if end == fixed[axis] else end for axis, end in ends]
    elif 0 not in fixed:
        rest = math.prod(fixed) // abs(math.prod(op["shape"]))
        op["shape"] = _regrouped(general, fixed, [rest if n == -1 else n for n in op["shape"]])


def _regrouped(general: Sequence[Int], old: Sequence[int], new: Sequence[int]) -> list[int | str]:
    """A reshape's extents. Where axes are split, the outermost factor follows the operand."""
    shape: list[int | str] = list(new)
    read = written = 0
    for end in range(1, len(new) + 1):
        size = math.prod(new[:end])
        stops = [stop for stop in range(read + 1, len(old) + 1) if math.prod(old[:stop]) == size]
        if stops:
            merged = product(general[read : stops[-1]])
            shape[written] = str(merged // math.prod(new[written + 1 : end]))
            read, written = stops[-1], end
    return shape
