"""Quantised graphs that spell every node as: dequantise, work in float, quantise.

A runtime fuses those conversions into the computing nodes, and moves the integers as they are.
"""

import json
import math
from functools import lru_cache

import numpy as np

from clgen import reference
from clgen.spec import DTYPES

from .analysis import Analysis
from .model import Movement, Node, OpForm, Quant, Tensor


def leave_with_computing_nodes(analysis: Analysis) -> None:
    """In a QDQ model, refuse the conversions that a runtime fuses into a computing node."""
    model, movements = analysis.model, dict(analysis.movements)
    kinds = {node: node.kind.rpartition(".")[2] for node in model.nodes}
    if not {"QuantizeLinear", "DequantizeLinear"} <= set(kinds.values()):
        return
    computing = {n for n in model.nodes if n not in movements and n.kind not in model.shape_readers}
    quantised = {x for node in model.nodes if kinds[node] == "QuantizeLinear" for x in node.reads}
    for node, movement in movements.items():
        # A runtime fuses arithmetic into the node before it, or makes a quantised node of it.
        if movement.computes and (source := movement.operands[0].producer):
            is_between = kinds[source] == "DequantizeLinear" and node.outputs[0] in quantised
            if is_between or source in computing:
                computing.add(node)
                del analysis.movements[node]
    computed_on = {tensor for node in computing for tensor in node.reads}
    for node, movement in movements.items():
        if kinds[node] == "QuantizeLinear" and movement.operands[0].producer in computing:
            analysis.refuse(node, "it belongs to the computing node before it")
        elif kinds[node] == "DequantizeLinear" and node.outputs[0] in computed_on:
            analysis.refuse(node, "it belongs to the computing node after it")
            if dequantises(movement):
                analysis.dequantised[node.outputs[0]] = movement


def dequantises(movement: Movement) -> bool:
    """Whether it only dequantises, by one constant scale."""
    return [op["op"] for op in movement.ops] == ["dequantize"] and any(movement.reads)


def undoes(movement: Movement, dequantiser: Movement) -> bool:
    """Whether `movement` gives back exactly the integers that `dequantiser` read."""
    dtype, quant = str(dequantiser.operands[0].dtype), dequantiser.reads[0]
    last = movement.ops[-1]
    if not quant or (last["op"], last.get("dtype"), movement.writes) != ("quantize", dtype, quant):
        return False
    ops = json.dumps(dequantiser.ops + movement.ops)
    return DTYPES[dtype].size <= 2 and _keeps_every_integer(dtype, quant, ops)


@lru_cache(maxsize=1024)
def _keeps_every_integer(dtype: str, quant: Quant, ops: str) -> bool:
    least, most = DTYPES[dtype].limits
    every = np.arange(least, most + 1).astype(dtype)
    tensor = {"shape": every.shape, "dtype": dtype, **quant._asdict()}
    [result] = reference.evaluate({"inputs": [tensor], "ops": json.loads(ops)}, [every])
    return np.array_equal(result, every)


def on_integers(movement: Movement, dequantisers: list[Movement | None]) -> list[OpForm] | None:
    """The ops that do `movement` before its operands are dequantised, if there are such."""
    ways = [x and (x.ops, x.reads, x.operands[0].dtype) for x in dequantisers]
    quant = dequantisers[0] and dequantisers[0].reads[0]
    if movement.converts or not quant or ways.count(ways[0]) < len(ways):
        return None
    fills = [op["value"] for op in movement.ops if "value" in op]
    if any(fill != 0 or math.copysign(1, fill) < 0 for fill in fills):
        return None
    return [{**op, "value": quant.zero_point} if "value" in op else op for op in movement.ops]


def kept_as_integers(
    movements: dict[Node, Movement], dequantised: dict[Tensor, Movement]
) -> dict[Tensor, str]:
    """The float tensors on the way from dequantising to quantising, with the integers' dtype."""
    reached = {x for movement in movements.values() for x in movement.operands if x in dequantised}
    for node, movement in movements.items():
        if dequantises(movement) or (not movement.converts and reached & {*movement.operands}):
            reached.update(node.outputs)
    kept: dict[Tensor, str] = {}
    for node, movement in reversed(movements.items()):
        dtypes = [kept[x] for x in node.outputs if x in kept and not movement.converts]
        if movement.ops[-1]["op"] == "quantize":
            dtypes = [movement.ops[-1]["dtype"]]
        kept |= {x: dtypes[0] for x in movement.operands if dtypes and x in reached}
    return kept
