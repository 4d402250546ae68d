"""How far addresses move along an axis, as formulas of a call's real values."""

from collections.abc import Sequence

from clgen.expr import Expr, Int, Var, collect, high, is_op, low, maximum, minimum, variables

# Steps of this many elements are all alike to a tile.
_FAR = 1 << 12


def nearest_step(addresses: Sequence[Int], axis: Var) -> Int:
    """About the least by which one of the addresses moves along `axis`; 0 if none does."""
    steps = [
        _magnitude(coefficient) * _atom_step(atom, axis)
        for address in addresses
        for atoms, coefficient in collect(address).items()
        for atom in atoms
        if axis in atom.variables
    ]
    return minimum(*steps, _FAR) if steps else 0


def _atom_step(atom: Expr, axis: Var) -> Int:
    if atom == axis:
        return 1
    step = nearest_step(atom.args, axis)
    if is_op(atom, "div") and not variables(atom.args[1]):
        return maximum(step // atom.args[1], 1)
    return step


def _magnitude(x: Int) -> Int:
    return minimum(x if low(x) >= 0 else -x if high(x) <= 0 else maximum(x, -x), _FAR)
