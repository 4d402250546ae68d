"""A group of nodes as the inputs, ops and outputs of one spec."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from clgen.expr import Int, ceil_div, product

from . import qdq
from .analysis import Analysis
from .forms import PACKED, dtype_of, input_form
from .grouping import Group, Reads
from .model import Movement, Node, OpForm, Quant, Tensor
from .moves import crop, reshape


@dataclass
class Wired:
    """`form` is the spec, whose inputs and outputs stand for these tensors of the model."""

    nodes: Group
    inputs: list[Tensor]
    outputs: list[Tensor]
    form: dict[str, Any]


class Wirer:
    def __init__(self, analysis: Analysis, reads: Reads) -> None:
        self._analysis = analysis
        self._model_outputs = set(analysis.model.outputs)
        self._readers: dict[Tensor, list[Node]] = {}
        for node, tensors in reads.items():
            for tensor in tensors:
                self._readers.setdefault(tensor, []).append(node)

    def wire(self, nodes: Group) -> Wired:
        members = set(nodes)
        outputs = [tensor for node in nodes for tensor in self._exports(node, members)]
        draft = _Draft(self._analysis.dequantised)
        for node in nodes:
            draft.add(self._analysis.movements[node], node.outputs)
        form = draft.finish(outputs)
        _leave_out_defaults(form)
        return Wired(nodes, [tensor for tensor, _ in draft.inputs], outputs, form)

    def _exports(self, node: Node, members: set[Node]) -> list[Tensor]:
        """The node's results that are needed outside the group; all, if none is needed at all."""
        if not any(x in self._model_outputs or x in self._readers for x in node.outputs):
            return [x for x in node.outputs if x.name or x.index is not None]
        return [
            tensor
            for tensor in node.outputs
            if tensor in self._model_outputs
            or not members.issuperset(self._readers.get(tensor, ()))
        ]


class _Draft:
    """A spec's ops so far. Dequantising is put off, since a later node may undo it."""

    def __init__(self, dequantised: dict[Tensor, Movement]) -> None:
        # A tensor that two nodes read with different quantisation is two inputs.
        self.inputs: dict[tuple[Tensor, Quant | None], str] = {}
        self._ops: list[OpForm] = []
        self._names: dict[Tensor, str] = {}
        self._outside = dequantised
        # Float tensors that the spec holds as integers: their name, and what dequantises them.
        self._integers: dict[Tensor, tuple[str, Movement]] = {}
        # The names of 4-bit tensors as the model stores them: all elements in a row, two in a byte.
        self._packed: dict[Tensor, str] = {}
        self._numbers = count()

    def add(self, movement: Movement, results: list[Tensor]) -> None:
        sources = [self._dequantiser(operand) for operand in movement.operands]
        if qdq.dequantises(movement):
            self._integers[results[0]] = self._inputs(movement)[0], movement
        elif sources[0] and qdq.undoes(movement, sources[0]):
            self._names[results[0]] = self._integer_name(movement.operands[0])
        elif sources[0] and (ops := qdq.on_integers(movement, sources)):
            operands = list(map(self._integer_name, movement.operands))
            operands += [self._name(side, None) for side in movement.sides]
            names = self._emit(ops, operands, len(results), movement.results)
            self._integers |= {
                x: (name, sources[0]) for x, name in zip(results, names, strict=True)
            }
        else:
            names = self._emit(movement.ops, self._inputs(movement), len(results), movement.results)
            if movement.converts and results[0].dtype in PACKED:
                self._packed[results[0]] = self._pack(results[0], names[0])  # That saturates it.
            else:
                self._names.update(zip(results, names, strict=True))

    def finish(self, outputs: list[Tensor]) -> dict[str, Any]:
        renamed: dict[str, str] = {}
        for tensor in outputs:
            name = self._packed.get(tensor) or self._name(tensor, None)
            if tensor.dtype in PACKED and tensor not in self._packed:
                name = self._pack(tensor, name)
            if name in renamed or name in self.inputs.values():
                [name] = self._emit([{"op": "cast", "dtype": dtype_of(tensor)}], [name])
            renamed[name] = f"y{len(renamed)}"
        return {
            "inputs": [{"name": name, **_stored(*key)} for key, name in self.inputs.items()],
            "ops": [_renamed(op, lambda name: renamed.get(name, name)) for op in self._ops],
            "outputs": [{"name": name} for name in renamed.values()],
        }

    def _dequantiser(self, tensor: Tensor) -> Movement | None:
        return self._integers[tensor][1] if tensor in self._integers else self._outside.get(tensor)

    def _integer_name(self, tensor: Tensor) -> str:
        if tensor in self._integers:
            return self._integers[tensor][0]
        return self._inputs(self._outside[tensor])[0]

    def _inputs(self, movement: Movement) -> list[str]:
        return [self._name(*each) for each in movement.inputs]

    def _name(self, tensor: Tensor, quant: Quant | None) -> str:
        if tensor not in self._names and (source := self._dequantiser(tensor)):
            [self._names[tensor]] = self._emit(source.ops, [self._integer_name(tensor)])
        if tensor in self._names:
            return self._names[tensor]
        name = self._packed.get(tensor)
        name = name or self.inputs.setdefault((tensor, quant), f"x{len(self.inputs)}")
        if tensor.dtype not in PACKED:
            return name
        elements = crop([2 * _bytes(tensor)], [0], [product(tensor.dims)])
        return self._emit([{"op": "unpack_int4"}, *elements, reshape(tensor.dims)], [name])[0]

    def _pack(self, tensor: Tensor, name: str) -> str:
        return self._emit([reshape([product(tensor.dims)]), {"op": "pack_int4"}], [name])[0]

    def _emit(
        self, ops: list[OpForm], operands: list[str], count: int = 1, results: Sequence[str] = ()
    ) -> list[str]:
        """Add a movement's ops under new names. Gives those of its results."""
        names: dict[str, str] = defaultdict(lambda: f"t{next(self._numbers)}")
        names.update({f"x{number}": name for number, name in enumerate(operands)})
        chain = [dict(op) for op in ops]
        chain[0].setdefault("in", list(names))
        chain[-1].setdefault("out", [f"y{number}" for number in range(count)])
        results = results or chain[-1]["out"]
        self._ops += [_renamed(op, names.__getitem__) for op in chain]
        return [names[name] for name in results]


def _renamed(op: OpForm, rename: Callable[[str], str]) -> OpForm:
    return op | {key: list(map(rename, op[key])) for key in ("in", "out") if key in op}


def _bytes(tensor: Tensor) -> Int:
    return ceil_div(product(tensor.dims), 2)


def _stored(tensor: Tensor, quant: Quant | None) -> dict[str, Any]:
    form = input_form(tensor, quant)
    return form | {"shape": [_bytes(tensor)]} if tensor.dtype in PACKED else form


def _leave_out_defaults(form: dict[str, Any]) -> None:
    """Drop the wiring that says only "read the op before", so that a chain reads as one."""
    previous = [tensor["name"] for tensor in form["inputs"]]
    for op in form["ops"]:
        if op.get("in") == previous:
            del op["in"]
        previous = op.get("out", [])
    if [output["name"] for output in form["outputs"]] == previous:
        del form["outputs"]
    used = {name for op in form["ops"] for name in op.get("in", ())}
    used.update(output["name"] for output in form.get("outputs", ()))
    for op in form["ops"]:
        if not any(name in used for name in op.get("out", ())):
            op.pop("out", None)
