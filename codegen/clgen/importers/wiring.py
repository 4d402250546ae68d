"""A group of nodes as the inputs, ops and outputs of one spec."""

from dataclasses import dataclass
from typing import Any

from .analysis import Analysis
from .forms import input_form
from .grouping import Group, data_read_by
from .model import Node, OpForm, Quant, Tensor


@dataclass
class Wired:
    """`form` is the spec, whose inputs and outputs stand for these tensors of the model."""

    nodes: Group
    inputs: list[Tensor]
    outputs: list[Tensor]
    form: dict[str, Any]


class Wirer:
    def __init__(self, analysis: Analysis) -> None:
        self._movements = analysis.movements
        self._model_outputs = set(analysis.model.outputs)
        self._readers: dict[Tensor, list[Node]] = {}
        for node in analysis.model.nodes:
            for tensor in data_read_by(analysis, node):
                self._readers.setdefault(tensor, []).append(node)

    def wire(self, nodes: Group) -> Wired:
        members = set(nodes)
        outputs = [tensor for node in nodes for tensor in self._exports(node, members)]
        names = {tensor: f"y{position}" for position, tensor in enumerate(outputs)}
        # A tensor that two nodes read with different quantisation is two inputs.
        inputs: dict[tuple[Tensor, Quant | None], str] = {}
        ops: list[OpForm] = []
        for node in nodes:
            movement = self._movements[node]
            operands = [
                names[tensor]
                if tensor.producer in members
                else inputs.setdefault((tensor, quant), f"x{len(inputs)}")
                for tensor, quant in zip(movement.operands, movement.reads, strict=True)
            ]
            for tensor in node.outputs:
                names.setdefault(tensor, f"t{len(names) - len(outputs)}")
            chain = [dict(op) for op in movement.ops]
            chain[0]["in"] = operands
            chain[-1]["out"] = [names[tensor] for tensor in node.outputs]
            ops += chain
        form = {
            "inputs": [{"name": name, **input_form(*key)} for key, name in inputs.items()],
            "ops": ops,
            "outputs": [{"name": names[tensor]} for tensor in outputs],
        }
        _leave_out_defaults(form)
        return Wired(nodes, [tensor for tensor, _ in inputs], outputs, form)

    def _exports(self, node: Node, members: set[Node]) -> list[Tensor]:
        """The node's results that are needed outside the group; all, if none is needed at all."""
        if not any(x in self._model_outputs or x in self._readers for x in node.outputs):
            return node.outputs
        return [
            tensor
            for tensor in node.outputs
            if tensor in self._model_outputs
            or not members.issuperset(self._readers.get(tensor, ()))
        ]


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
