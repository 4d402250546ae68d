"""Other libraries' host tensors, as numpy arrays over the same memory."""

import ctypes
from typing import Any

import numpy as np

from clgen.reference import numpy_dtype
from clgen.spec import SpecError

# DLPack's codes for kinds of element, and where each kind of capsule holds the code.
_UINT, _BFLOAT = 1, 4
_POINTER = ctypes.sizeof(ctypes.c_void_p)
_CODE_AT = {b"dltensor": _POINTER + 12, b"dltensor_versioned": 3 * _POINTER + 28}
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Relabelled:
    """Hands a tensor over with bfloat16 labelled as uint16, since numpy refuses that type."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self.is_bfloat = False

    def __dlpack__(self, /, **options: Any) -> Any:
        capsule = self._tensor.__dlpack__(**options)
        name = _name_of(capsule)
        code = ctypes.c_uint8.from_address(_address_in(capsule, name) + _CODE_AT[name])
        if code.value == _BFLOAT:
            code.value, self.is_bfloat = _UINT, True
        return capsule


def as_host_array(name: str, argument: Any) -> Any:
    """A numpy scalar or a DLPack tensor as an array. Anything else is passed through."""
    if isinstance(argument, np.generic):
        return np.broadcast_to(np.asarray(argument), ())  # Read-only, as the scalar is.
    if isinstance(argument, np.ndarray) or not hasattr(argument, "__dlpack__"):
        return argument
    if getattr(argument, "is_neg", bool)():  # PyTorch would export it without its sign.
        raise SpecError(f"{name} is a lazily negated tensor; call its resolve_neg() first")
    source = _Relabelled(argument)
    try:
        array = np.from_dlpack(source)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise SpecError(f"{name} cannot be read in host memory through DLPack: {error}") from None
    return array.view(numpy_dtype("bfloat16")) if source.is_bfloat else array
