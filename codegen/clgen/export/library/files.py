"""The texts of the operator library's files."""

from clgen.export.header import render
from clgen.schedule import Target
from clgen.spec import DTYPES
from clgen.spec.storages import CHANNEL_TYPES, STORAGES

from . import api, bytecode, calls, kernels
from .archive import LITERAL_CONTEXT_BITS, build_archive
from .images import IMAGE_DTYPES, IMAGES
from .trials import MARGIN, trials

_QUANTISED = ("int8", "uint8", "int16", "uint16", "int32")


def library_files(target: Target) -> dict[str, str]:
    """The header and the source, by name."""
    archive = build_archive(target)
    facts = [
        (name, DTYPES[name].size, *(DTYPES[name].limits if name in _QUANTISED else (0, 0)))
        for name in kernels.DTYPES
    ]
    context = {
        "target": target.name,
        "most_rank": api.MOST_RANK,
        "kinds": api.ALL_KINDS,
        "pad_modes": api.PAD_MODES,
        "dtypes": kernels.DTYPES,
        "dtype_facts": facts,
        "roundings": kernels.ROUNDINGS,
        "symbols": kernels.SYMBOLS,
        "families": list(dict.fromkeys(entry.kernel.family for entry in archive.entries)),
        "image_storages": IMAGES,
        "image_dtypes": {dtype: CHANNEL_TYPES[dtype] for dtype in IMAGE_DTYPES},
        "storages": [
            (name, STORAGES[name].layout, list(STORAGES[name].image or ())[::-1])
            for name in dict.fromkeys([*IMAGES, *STORAGES])
        ],
        "bytecode": bytecode,
        "archive": archive,
        "packed": list(archive.packed()),
        "context_bits": LITERAL_CONTEXT_BITS,
    }
    return {name: render(f"ops/{name}", **context) for name in ("clgen-ops.h", "clgen-ops.c")}


def companion_files() -> dict[str, str]:
    """What a folder has beside those two."""
    return {
        "clgen-ops-acl.hpp": render("ops/clgen-ops-acl.hpp"),
        "clgen-answers/clgen-ops.inc": render(
            "ops/selftest.inc", trials=trials(), reader=reader(), margin=MARGIN, poison=calls.POISON
        ),
    }


def reader() -> str:
    """C that reads the calls of `calls.py`."""
    return render("ops/calls", settings=calls.SETTINGS, api=api)
