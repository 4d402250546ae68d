"""The uses of specs, as their `meta` states them, and whether they can be wired into the graph."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from clgen.spec import Spec

from .oracle import Key, Oracle, Step, Tensors


@dataclass(eq=False)
class Use:
    """One instance of a spec, which takes the place of `steps`."""

    spec: Spec
    steps: list[Step]
    inputs: list[Key]
    writes: list[Key]
    symbols: Mapping[str, Mapping[str, Any]]

    def __str__(self) -> str:
        return f"{self.spec.name} at {self.steps[0]}"

    @property
    def reads(self) -> list[Key]:
        return self.inputs + [_tensor(source) for source in self.symbols.values()]

    def values(self, tensors: Tensors) -> dict[str, Any]:
        return {
            name: tensors[_tensor(source)].shape[source["axis"]]
            if "axis" in source
            else tensors[_tensor(source)].item(source["element"])
            for name, source in self.symbols.items()
        }


def uses_of(spec: Spec, oracle: Oracle) -> list[Use]:
    meta: Any = spec.meta
    return [
        Use(
            spec,
            [oracle.steps[node["index"]] for node in instance["nodes"]],
            instance.get("input_indices", instance["inputs"]),
            instance.get("output_indices", instance["outputs"]),
            instance.get("symbols", {}),
        )
        for instance in meta["instances"]
    ]


def wiring_faults(uses: list[Use], oracle: Oracle) -> Iterator[tuple[Use, str]]:
    """What would stop a host that puts every use in the place of its nodes."""
    owners: dict[Step, Use] = {}
    for use in uses:
        for step in use.steps:
            if owners.setdefault(step, use) is not use:
                yield use, f"it replaces {step}, as {owners[step]} does"
    removed = {
        key: use for step, use in owners.items() for key in step.writes if key not in use.writes
    }
    makers: dict[Key, Step | Use] = {
        key: owners.get(step, step)
        for step in oracle.steps
        for key in step.writes
        if key not in removed
    }

    for key in oracle.outputs:
        if key in removed:
            yield removed[key], f"it removes {oracle.label(key)}, which the model returns"
    # A node stays unless it served only to work out the parameters of replaced nodes.
    read = {key for step in oracle.steps for key in step.reads}
    ends = [step for step in oracle.steps if step not in owners and read.isdisjoint(step.writes)]
    returned = [makers[key] for key in oracle.outputs if key in makers]
    needs = _needs([*uses, *ends, *returned], makers)
    for reader in needs:
        for key in dict.fromkeys(reader.reads):
            if isinstance(reader, Use) and (key in reader.writes or removed.get(key) is reader):
                yield reader, f"it needs {oracle.label(key)}, which it makes or removes itself"
            elif key in removed:
                yield removed[key], f"it removes {oracle.label(key)}, which {reader} still reads"
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = error.args[1][1:]
        use = next(member for member in cycle if isinstance(member, Use))
        others = ", ".join(str(member) for member in cycle if member is not use)
        yield use, f"it waits for its own results, through {others}"


def _needs(
    roots: Iterable[Step | Use], makers: Mapping[Key, Step | Use]
) -> dict[Step | Use, list[Step | Use]]:
    """For the roots and all that they depend on, the others whose results each reads."""
    needs: dict[Step | Use, list[Step | Use]] = {}
    pending = list(roots)
    while pending:
        if (reader := pending.pop()) not in needs:
            needs[reader] = [makers[x] for x in reader.reads if makers.get(x, reader) is not reader]
            pending += needs[reader]
    return needs


def _tensor(source: Mapping[str, Any]) -> Key:
    key: Key = source.get("index", source["tensor"])
    return key
