"""The .npy files of `clgen run`."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tokenize import TokenError
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from clgen.export.ownership import FileKind
from clgen.reference import numpy_dtype
from clgen.runtime.atomic import replacing
from clgen.spec import SpecError
from clgen.spec.errors import counted

NPY = FileKind("a .npy file", (npy.MAGIC_PREFIX,), within=len(npy.MAGIC_PREFIX))

# numpy parses a header as Python, so a damaged one fails in several ways.
_DAMAGE = (ValueError, TypeError, OverflowError, SyntaxError, TokenError)


def load_array(path: Path, dtype: str) -> NDArray[Any]:
    """The array in a file, which must be of the type that the spec says. Nothing is unpickled."""
    try:
        with path.open("rb") as file:
            array = npy.read_array(file, allow_pickle=False)
    except _DAMAGE as error:
        raise SpecError(
            f"{path} is not a whole .npy file of numbers, as numpy.save writes: {error}"
        ) from None
    if dtype == "bfloat16" and array.dtype == "V2":  # How numpy saves a type that it lacks.
        return array.view(numpy_dtype(dtype))
    if array.dtype.name != dtype:
        raise SpecError(f"{path} holds {array.dtype.name}, but the spec's input is {dtype}")
    return array


def result_paths(out: Sequence[Path], names: Sequence[str]) -> list[Path]:
    """Where each result goes, given the `--out` flags."""
    if len(out) == 1 and (out[0].suffix.lower() != ".npy" or out[0].is_dir()):
        out = [out[0] / f"{name}.npy" for name in names]
    if len(out) != len(names):
        raise SpecError(
            f"--out: {counted(len(out), 'file')} for {counted(len(names), 'result')}; "
            "give --out once for each result, or name one folder"
        )
    if len({path.resolve() for path in out}) < len(out):
        raise SpecError("--out: a file is named twice; give each result its own")
    return list(out)


def save_arrays(arrays: Mapping[Path, NDArray[Any]]) -> None:
    """No file is replaced until all are written."""
    with ExitStack() as drafts:
        for path, array in arrays.items():
            with drafts.enter_context(replacing(path)).open("wb") as file:
                npy.write_array(file, array, allow_pickle=False)
