"""Seeded fuzzing: every parser gives a value or a SpecError, and agrees with its model."""

import contextlib
import json
import random
import warnings

import einops
import numpy as np
import pytest

from clgen.harness.random.specs import random_spec
from clgen.spec import SpecError, load_cases, parse_size, parse_spec, symbol_kinds, text
from clgen.spec.patterns import Pattern

PIECES = [
    *"0123789,,,  ()[]{};:=x+-*/%._'\"nhwcNC\n\0\u00e9\u00b2\u0663",
    "//",
    "->",
    "...",
    "max(",
]
JUNK = [
    *[None, True, -1, 0, 1.5, 2**70, -(10**400), 1e308, float("nan"), "", "n", "1,2", "\ud800"],
    *[[], [[]], [None], [[1, 2, 3]], ["a", "a"], {}, {"op": []}, {"a": {}}, [{}]],
]


@pytest.mark.parametrize(
    "parse",
    [
        *[text.parse_ints, text.parse_shape, text.parse_pairs, text.parse_named_sizes],
        *[text.parse_dtype, text.parse_layout, Pattern.parse],
    ],
)
def test_random_text(parse):
    rng = random.Random(0)
    refused = 0
    for _ in range(3000):
        try:
            parse("".join(rng.choices(PIECES, k=rng.randint(0, 8))))
        except SpecError as error:
            assert len(str(error)) < 400
            refused += 1
    assert refused


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(["a", "b", "2", "3", "7"])
    left, right = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    sign = rng.choice(["+", " - ", "*", "//", " % "])
    forms = [f"{left}{sign}{right}", f"({left}{sign}{right})", f"-{left}", f"min({left},{right})"]
    return rng.choice(forms)


def test_formulas_mean_what_they_do_in_python():
    rng, values = random.Random(0), {"a": 5, "b": -11}
    for _ in range(2000):
        formula = random_formula(rng, 3)
        try:
            expected = eval(formula, {}, values)
        except ZeroDivisionError:
            with pytest.raises(SpecError, match="divides by zero"):
                parse_size(formula, values.__getitem__)
        else:
            assert parse_size(formula, values.__getitem__) == expected, formula


def test_patterns_that_parse_are_valid_in_einops():
    rng, accepted = random.Random(0), 0
    words = ["a", "b", "...", "1", "(", ")", "(a b)", "(b ...)", "()"]
    for _ in range(20000):
        typed = " -> ".join(" ".join(rng.choices(words, k=rng.randint(0, 3))) for _ in "lr")
        with contextlib.suppress(SpecError), warnings.catch_warnings(action="ignore"):
            pattern = Pattern.parse(typed)
            left, right = pattern.expand(len(pattern.left))
            x = np.zeros([2 ** len(group) for group in left])
            y = einops.rearrange(x, typed, **dict.fromkeys(pattern.names, 2))
            assert y.shape == tuple(2 ** len(group) for group in right), typed
            accepted += 1
    assert accepted > 300


def places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def test_damaged_specs():
    rng = random.Random(0)
    for _ in range(80):
        original = json.dumps(random_spec(rng, symbolic=True))
        for _ in range(20):
            data = json.loads(original)
            container, key = rng.choice(list(places(data)))
            container[key] = rng.choice(JUNK)
            try:
                spec = parse_spec(data)
                symbol_kinds(spec)
            except SpecError as error:
                assert "Input should" not in str(error), data
            else:
                assert parse_spec(json.loads(json.dumps(spec.to_dict(), allow_nan=False))) == spec


def test_damaged_files(tmp_path):
    rng, refused = random.Random(0), 0
    spec = {"inputs": [{"shape": [2], "dtype": "int8"}], "ops": [{"op": "transpose"}]}
    case = {"spec": spec, "data": [[1, 2]], "expect": [spec["inputs"][0] | {"data": [1, 2]}]}
    path = tmp_path / "cases.jsonl"
    for _ in range(500):
        data = bytearray(f"{json.dumps(case)}\n{json.dumps(spec)}\n".encode())
        start = rng.randrange(len(data))
        data[start : start + rng.randint(0, 9)] = rng.choice([b"", rng.randbytes(1), b"[", b"1"])
        path.write_bytes(data)
        try:
            assert load_cases(path)
        except SpecError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 300
