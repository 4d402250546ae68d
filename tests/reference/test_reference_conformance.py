"""The reference against cases whose answers come from elsewhere."""

import numpy as np
import pytest

from clgen import reference
from clgen.spec import load_cases


def as_array(data, tensor):
    return np.array(data, reference.numpy_dtype(tensor.dtype)).reshape(tensor.shape)


@pytest.mark.parametrize("name", ["nnapi.jsonl", "pitfalls.jsonl"])
def test_known_answers(shared, name):
    for case in load_cases(shared / "conformance" / name):
        inputs = list(map(as_array, case.data, case.spec.inputs))
        outputs = reference.evaluate(case.spec, inputs)
        assert reference.output_shapes(case.spec) == [answer.shape for answer in case.expect]
        for got, answer in zip(outputs, case.expect, strict=True):
            expected = as_array(answer.data, answer)
            np.testing.assert_allclose(
                got, expected, rtol=0, atol=case.atol, strict=True, err_msg=case.spec.name
            )
