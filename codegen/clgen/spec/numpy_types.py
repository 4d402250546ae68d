"""The element types as numpy dtypes."""

from typing import Any

import numpy as np


def numpy_dtype(name: str) -> np.dtype[Any]:
    """The numpy dtype of one of a spec's element types."""
    if name != "bfloat16":
        return np.dtype(name)
    import ml_dtypes  # It takes most of a second to load.

    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype
