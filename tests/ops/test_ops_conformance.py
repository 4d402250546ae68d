"""Cases with known answers, run through the index form."""

from pathlib import Path

import numpy as np

from clgen.ops import lower
from clgen.reference import numpy_dtype
from clgen.spec import load_cases

from .index_form import run


def wrong_cases(cases):
    return [case.spec.name for case in cases if not passes(case)]


def passes(case):
    inputs = zip(case.data, case.spec.inputs, strict=True)
    buffers = [np.array(data).astype(numpy_dtype(tensor.dtype)) for data, tensor in inputs]
    for got, expected in zip(run(lower(case.spec), buffers, {}), case.expect, strict=True):
        wanted = np.array(expected.data).astype(numpy_dtype(expected.dtype))
        if (got.shape, got.dtype) != (tuple(expected.shape), wanted.dtype):
            return False
        if not np.allclose(got.ravel(), wanted.astype(float), rtol=0, atol=case.atol):
            return False
    return True


def test_pitfalls():
    cases = load_cases(Path(__file__).with_name("pitfalls.jsonl"))
    assert len(cases) == 13
    assert wrong_cases(cases) == []


def test_nnapi(shared):
    cases = load_cases(shared / "conformance" / "nnapi.jsonl")
    assert len(cases) == 433
    assert wrong_cases(cases) == []
