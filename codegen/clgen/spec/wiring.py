"""Which tensors each op reads, and which ones leave the spec."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from clgen.spec.errors import SpecError, located, nearest, unknown
from clgen.spec.limits import check_tensor_count
from clgen.spec.model import Spec
from clgen.spec.ops import Op, op_label
from clgen.spec.tensors import Output

T = TypeVar("T")


def input_names(spec: Spec) -> list[str]:
    """The inputs' names, with x0, x1, ... for those that have none."""
    taken: set[str] = set()
    for index, tensor in enumerate(spec.inputs):
        if tensor.name in taken:
            raise SpecError(f"inputs[{index}]: name: {tensor.name!r} is used twice; rename one")
        if tensor.name:
            taken.add(tensor.name)
    return [tensor.name or _unused(f"x{i}", taken) for i, tensor in enumerate(spec.inputs)]


def run_graph(
    spec: Spec, inputs: Sequence[T], apply: Callable[[int, Op, list[T]], Sequence[T]]
) -> list[tuple[str, Output, T]]:
    """Walk the ops, getting each one's results from `apply(position, op, operands)`.

    Returns each output's unique name, its entry and its value. Errors from `apply` pass unchanged.
    """
    named = dict(zip(input_names(spec), inputs, strict=True))
    results = list(inputs)
    tensor_count = len(inputs)
    for index, op in enumerate(spec.ops):
        with located(op_label(index, op.op)):
            operands = _operands(op, named, results)
        results = list(apply(index, op, operands))
        tensor_count += len(results)
        with located(op_label(index, op.op)):
            check_tensor_count(tensor_count)
            _name_results(op, named, results)
    return _with_unique_names(spec, _outputs(spec, named, results))


def _operands(op: Op, named: dict[str, T], previous: list[T]) -> list[T]:
    for name in op.operands or ():
        if name not in named:
            raise SpecError(f"in: {unknown('tensor', name, named)}")
    operands = previous if op.operands is None else [named[name] for name in op.operands]
    if not operands:
        raise SpecError("in: the op has no operand")
    counts = sorted(op.operand_counts() or [len(operands)])
    if len(operands) not in counts:
        wanted, them = " or ".join(map(str, counts)) + " operands", "them"
        if counts == [1]:
            wanted, them = "one operand", "one"
        advice = (len(operands) < counts[0] and op.operand_advice()) or f'choose {them} with "in"'
        raise SpecError(f"it takes {wanted} and gets {len(operands)}; {advice}")
    return operands


def _name_results(op: Op, named: dict[str, T], results: list[T]) -> None:
    if op.results is None:
        return
    if len(op.results) != len(results):
        raise SpecError(
            f"out: needs one name for each of the op's {len(results)} results, "
            f"got {len(op.results)}"
        )
    for name, result in zip(op.results, results, strict=True):
        if name in named:
            raise SpecError(f"out: {name!r} already names a tensor; pick another name")
        named[name] = result


def _outputs(spec: Spec, named: dict[str, T], last: list[T]) -> list[tuple[str | None, Output, T]]:
    """Each output, with the name that it asks for."""
    last_names = spec.ops[-1].results if spec.ops else None
    entries = list(spec.outputs)
    if not any(entry.name in named for entry in entries):
        entries += [Output()] * (len(last) - len(entries))

    result_names = [name for op in spec.ops for name in op.results or ()]
    outputs: list[tuple[str | None, Output, T]] = []
    position = 0
    for index, entry in enumerate(entries):
        if entry.name is not None and entry.name in named:
            outputs.append((entry.name, entry, named[entry.name]))
            continue
        # A new name labels the last op's next result, unless it looks like a slip.
        has_room = position < len(last)
        if entry.name and (last_names or not has_room or nearest(entry.name, result_names)):
            raise SpecError(f"outputs[{index}]: name: {unknown('tensor', entry.name, named)}")
        if not has_room:
            raise SpecError(
                f"outputs[{index}]: the last op has only {len(last)} result(s); "
                "remove this entry, or give it the name of a tensor"
            )
        outputs.append((last_names[position] if last_names else entry.name, entry, last[position]))
        position += 1
    if not outputs:
        raise SpecError("outputs: the last op has no results, so the spec has no output")
    return outputs


def _with_unique_names(
    spec: Spec, outputs: list[tuple[str | None, Output, T]]
) -> list[tuple[str, Output, T]]:
    """An output that repeats an input or another output gets its default name instead."""
    used = set(input_names(spec))
    reserved = used | {name for name, _, _ in outputs if name}
    unique = []
    for index, (name, entry, value) in enumerate(outputs):
        if name is None or name in used:
            name = _unused(f"y{index}", reserved)
        used.add(name)
        unique.append((name, entry, value))
    return unique


def _unused(name: str, taken: Collection[str]) -> str:
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name}_{count}"
    return candidate
