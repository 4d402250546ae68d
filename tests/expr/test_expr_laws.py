"""Simplification never changes a value, and known ranges hold."""

import operator
import random

import pytest

from clgen import expr as e

LAWS = [
    (operator.add, operator.add),
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (e.minimum, min),
    (e.maximum, max),
    (e.lt, operator.lt),
    (e.eq, operator.eq),
]
SCALINGS = [operator.mul, operator.mul, operator.floordiv, operator.mod]


def draw(rng, leaves, scales, depth):
    """A random expression, and its value worked out with plain integers."""
    if depth == 0:
        return rng.choice(leaves)
    a, x = draw(rng, leaves, scales, depth - 1)
    if rng.random() < 0.55:
        law, (b, y) = rng.choice(SCALINGS), rng.choice(scales)
        return law(a, b), law(x, y)
    (symbolic, plain), (b, y) = rng.choice(LAWS), draw(rng, leaves, scales, rng.randrange(depth))
    return symbolic(a, b), int(plain(x, y))


@pytest.mark.parametrize("seed", range(8))
def test_random_expressions_keep_their_value(seed):
    rng = random.Random(seed)
    n, m, s = e.symbol("n"), e.symbol("m"), e.symbol("s", signed=True)
    for _ in range(600):
        values = {"n": rng.randint(1, 6), "m": rng.randint(1, 6), "s": rng.randint(-5, 5)}
        sizes = [2, 3, 4, 6, 8, 12, n, m, n * m, n + 2, 2 * m, (n + 2) * m]
        scales = [(size, e.evaluate(size, values)) for size in sizes]
        leaves = [(c, c) for c in (-3, 1, 5)] + [(s, values["s"]), (n, values["n"])]
        for name in "ijk":
            extent, limit = rng.choice(scales)
            values[name] = rng.randrange(limit)
            leaves += 2 * [(e.Var(name, extent), values[name])]
        x, expected = draw(rng, leaves, scales, 4)
        assert e.evaluate(x, values) == expected, x
        assert e.evaluate(e.recombine(x), values) == expected, x
        assert e.evaluate_json(e.to_json(x), values) == expected, x
        assert e.low(x) <= expected <= e.high(x), x
        assert e.substitute(x, {a: v for a, v in leaves + scales[6:8] if a != v}) == expected, x


def test_splitting_a_symbolic_axis_leaves_no_division():
    w, c = e.symbol("w") + 2, e.symbol("c")
    i, j, k = e.Var("i", 5), e.Var("j", w), e.Var("k", c)
    flat = (i * w + j) * c + k
    assert (flat // (w * c), flat // c % w, flat % c) == (i, j, k)


def test_digits_recombine():
    f = e.Var("f", 1000)
    assert e.recombine(f // 35 * 35 + f // 7 % 5 * 7 + f % 7) == f


def test_products_of_sums_stay_small():
    assert e.product(e.symbol(f"d{k}") + 2 for k in range(32)).size < 200


def test_a_condition_drops_the_lanes_that_cannot_change_it():
    vector, lane = e.Var("vector", 9), e.Var("lane", 4)
    assert e.lt(vector * 4 + lane, 8) == e.lt(vector, 2)


def test_overflow_is_an_error():
    with pytest.raises(OverflowError):
        e.evaluate_json(["*", "n", "n"], {"n": 1 << 32})


def test_a_divisor_that_can_only_be_zero_gives_zero():
    x, nothing = e.symbol("x"), e.Var("i", 1)
    assert (x // nothing, x % nothing) == (0, 0)
