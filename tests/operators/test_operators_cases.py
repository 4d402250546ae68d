"""Outside conformance cases through the operator library."""

import numpy as np
import pytest

from clgen.harness.check.known import known_data
from clgen.harness.operators import call_for
from clgen.spec import load_cases

pytestmark = pytest.mark.device


def test_every_nnapi_case_gives_its_expected_values(driver, shared):
    cases = load_cases(shared / "conformance/nnapi.jsonl")
    assert len(cases) > 400
    for case in cases:
        call, known = call_for(case.spec), known_data(case)
        arrays = [flat.reshape(x.shape) for flat, x in zip(known.inputs, call.inputs, strict=True)]
        reply = driver.check(call, arrays)
        assert reply.status == 0, (case.spec.name, reply.text)
        for y, buffer, answer in zip(call.outputs, reply.buffers, known.answers, strict=True):
            got = buffer[256:-256].view(answer.dtype)[y.places()].reshape(answer.shape)
            assert np.allclose(got.astype(float), answer, 0, known.atol), case.spec.name
