"""One spec for each distinct group, with a record of where in the model it is used."""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

from clgen.expr import Expr, Substitution, Symbol, symbol, symbols_of
from clgen.ops import lower
from clgen.schedule import TARGETS, Plan, plan
from clgen.spec import Spec, SpecError, parse_spec
from clgen.spec.limits import MAX_OPS

from .analysis import Analysis
from .dimensions import Origin
from .forms import as_json, expressions, replace_expressions, signed_symbols, symbols_in
from .grouping import Group, connected_parts, find_groups, idle_arithmetic, run_time_reads
from .model import Node
from .names import spec_name
from .wiring import Wired, Wirer

META_FORMAT = 1


@dataclass
class Kernel:
    """A spec under construction, and the groups that it stands for."""

    plan: Plan
    groups: list[Wired] = field(default_factory=list)


class SpecBuilder:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._plans: dict[str, Plan | SpecError] = {}
        self._boundary = {*analysis.model.inputs, *analysis.model.outputs}

    def kernels(self) -> list[Kernel]:
        """The kernels in order of first use. Nodes that fit in none are refused."""
        while True:
            # A node that stays needs its parameters at run time, which can change other groups.
            taken = len(self._analysis.movements)
            reads = run_time_reads(self._analysis)
            self._wirer = Wirer(self._analysis, reads)
            uses = [x for group in find_groups(self._analysis, reads) for x in self._pieces(group)]
            if len(self._analysis.movements) == taken:
                break
        kernels: dict[str, Kernel] = {}
        for wired in uses:
            key = _key(wired.form)
            planned = self._plans[key]
            assert isinstance(planned, Plan)
            kernels.setdefault(key, Kernel(planned)).groups.append(wired)
        return list(kernels.values())

    def spec(self, kernel: Kernel, path: Path, number: int) -> Spec:
        first = kernel.groups[0]
        symbols = symbols_in(first.form)
        meta = {
            "format": META_FORMAT,
            "model": path.name,
            "instances": [self._instance(wired, symbols) for wired in kernel.groups],
        }
        name = spec_name(path, number, first.nodes[0])
        return parse_spec({"name": name, **as_json(first.form), "meta": meta})

    def _pieces(self, group: Group) -> Iterator[Wired]:
        """The group as a whole or, if no spec can hold it, cut into the longest runs that fit."""
        pending = [group]
        while pending:
            nodes = pending.pop()
            wired = self._wire(nodes)
            if idle := idle_arithmetic(self._analysis.movements, nodes, wired.outputs):
                for node in idle:
                    del self._analysis.movements[node]
            elif self._is_only_quantisation(wired):
                for node in nodes:
                    self._analysis.refuse(node, "it has no data movement beside it")
            elif (problem := self._problem(wired)) is None:
                yield wired
            elif len(nodes) == 1:
                self._analysis.refuse(nodes[0], problem)
            else:
                cut = self._longest_run(nodes)
                pending += reversed(connected_parts(nodes[:cut]) + connected_parts(nodes[cut:]))

    def _longest_run(self, nodes: Group) -> int:
        def fails(length: int) -> bool:
            return self._problem(self._wire(nodes[:length])) is not None

        ops = accumulate(len(self._analysis.movements[node].ops) for node in nodes[:-1])
        longest = sum(count <= MAX_OPS for count in ops)
        if not fails(longest):
            return longest
        return 1 + bisect_left(range(2, longest), True, key=fails)

    def _wire(self, nodes: Group) -> Wired:
        wired = self._wirer.wire(nodes)
        self._name_formulas(wired)
        return wired

    def _problem(self, wired: Wired) -> str | None:
        key = _key(wired.form)
        if key not in self._plans:
            try:
                program = lower(parse_spec(as_json(wired.form)))
                self._plans[key] = plan(program, TARGETS["generic"])
            except SpecError as error:
                self._plans[key] = error
        result = self._plans[key]
        if not isinstance(result, SpecError):
            return None
        return re.sub(r"^ops\[\d+\] \(\w+\): ", "", str(result))  # The user sees no such spec.

    def _is_only_quantisation(self, wired: Wired) -> bool:
        """Such a group belongs to the computing node next to it, if there is one."""
        movements = [self._analysis.movements[node] for node in wired.nodes]
        if any(movement.ops[-1]["op"] not in ("quantize", "dequantize") for movement in movements):
            return False
        sides = {side for movement in movements for side in movement.sides}
        return not self._boundary >= {*wired.inputs, *wired.outputs} - sides

    def _name_formulas(self, wired: Wired) -> None:
        """An input extent such as `h + 2` becomes a symbol, which the argument's shape gives.

        That is done if `h` is not needed otherwise, or if the tensor that holds `h` may be gone.
        """
        uses = Counter(name for x in set(expressions(wired.form)) for name in symbols_of(x))
        at_hand = set(symbols_in(wired.form["ops"]))
        at_hand.update(n.name for x in wired.inputs for n in x.dims if isinstance(n, Symbol))
        names = {}
        for tensor in wired.inputs:
            for axis, extent in enumerate(tensor.dims):
                if not isinstance(extent, Expr) or isinstance(extent, Symbol) or extent in names:
                    continue
                is_lone = all(uses[name] == 1 for name in symbols_of(extent))
                if is_lone or any(map(self._may_be_gone, symbols_of(extent) - at_hand)):
                    origin = Origin(tensor, "axis", axis)
                    names[extent] = self._analysis.dimensions.symbol_at(origin)
        if names:
            wired.form = replace_expressions(wired.form, lambda x: names.get(x, x))

    def _may_be_gone(self, name: str) -> bool:
        tensor = self._analysis.dimensions.origins[name].tensor
        return tensor.is_known or tensor.producer in self._analysis.movements

    def _instance(self, wired: Wired, symbols: list[str]) -> dict[str, Any]:
        instance: dict[str, Any] = {
            "nodes": [describe_node(x) for node in wired.nodes for x in (node, *node.absorbed)],
            "inputs": [tensor.name for tensor in wired.inputs],
            "outputs": [tensor.name for tensor in wired.outputs],
        }
        if wired.inputs[0].index is not None:
            instance["input_indices"] = [tensor.index for tensor in wired.inputs]
            instance["output_indices"] = [tensor.index for tensor in wired.outputs]
        if symbols:
            sources = [self._source(wired, name) for name in symbols_in(wired.form)]
            instance["symbols"] = dict(zip(symbols, sources, strict=True))
        return instance

    def _source(self, wired: Wired, name: str) -> dict[str, Any]:
        """Where a host finds a symbol's value: in one of the inputs, if possible."""
        tensor, kind, position, original = self._analysis.dimensions.origins[name]
        for candidate in wired.inputs:
            if symbol(name) in candidate.dims:
                tensor, kind, position = candidate, "axis", candidate.dims.index(symbol(name))
                break
        source = {"tensor": tensor.name, "index": tensor.index, kind: position, "name": original}
        return {key: value for key, value in source.items() if value is not None}


def describe_node(node: Node) -> dict[str, Any]:
    return {"index": node.index, "op": node.kind, **({"name": node.name} if node.name else {})}


def _key(form: dict[str, Any]) -> str:
    """Text that is the same for specs that differ only in what their symbols are called."""
    signed = signed_symbols(form)
    numbered = enumerate(symbols_in(form))
    renamed = Substitution({symbol(name): symbol(f"s{i}", name in signed) for i, name in numbered})
    return json.dumps(as_json(replace_expressions(form, renamed)))
