"""Layouts by name, plain (NHWC) or blocked (NCHW4c), and where each axis lies in them."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from clgen.spec.errors import SpecError, nearest, show, unknown
from clgen.spec.limits import MAX_RANK
from clgen.spec.storages import STORAGES, storage_name

CHANNELS_LAST = ("NWC", "NHWC", "NDHWC")
CHANNELS_FIRST = ("NCW", "NCHW", "NCDHW")

_BLOCK = re.compile(r"([0-9]{1,14})([A-Z])")
_LAYOUT = re.compile(rf"([A-Z]+)((?:{_BLOCK.pattern})*)")
_MNN_STYLE = re.compile(r"(N?C)([0-9]+)(D?H?W)\2")


@dataclass(frozen=True)
class Layout:
    """Axis letters, slowest first, then one inner axis for each (letter, size) in `blocks`."""

    axes: str
    blocks: tuple[tuple[str, int], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Layout":
        """Read a layout, or a storage's name, in any letter case. NC4HW4 means NCHW4c."""
        if storage := storage_name(text):
            text = STORAGES[storage].layout
        name = text.strip().upper()
        if short := _MNN_STYLE.fullmatch(name):
            name = f"{short[1]}{short[3]}{short[2]}C"
        match = _LAYOUT.fullmatch(name) if len(name) < 1000 and text.isascii() else None
        if not match and nearest(text, STORAGES):
            raise unknown("storage", text, STORAGES)
        if not match:
            raise SpecError(
                f"{show(text)} is not a layout; write axis letters and then any blocks, "
                "as in NHWC, NCHW4c or OIHW4i4o"
            )
        blocks = tuple((letter, int(size)) for size, letter in _BLOCK.findall(match[2]))
        return cls(match[1], blocks)

    def __post_init__(self) -> None:
        for letter in self.axes:
            if self.axes.count(letter) > 1:
                raise SpecError(f"layout {self} has axis {letter} twice")
        for letter, size in self.blocks:
            if letter not in self.axes:
                raise SpecError(f"layout {self} has a block of {letter} but no axis {letter}")
            if size < 1:
                raise SpecError(f"layout {self} has a block of size 0; use 1 or more")
        if self.rank > MAX_RANK:
            raise SpecError(f"layout {self} has rank {self.rank}, past the limit of {MAX_RANK}")

    def __str__(self) -> str:
        return self.axes + "".join(f"{size}{letter.lower()}" for letter, size in self.blocks)

    @property
    def letters(self) -> str:
        """One letter for each stored axis, lower case for a block: "NCHWc"."""
        return self.axes + "".join(letter.lower() for letter, _ in self.blocks)

    @property
    def rank(self) -> int:
        return len(self.letters)

    def block(self, letter: str) -> int | None:
        """How many elements of an axis its blocks hold together, if it has any."""
        sizes = [size for each, size in self.blocks if each == letter]
        return math.prod(sizes) if sizes else None

    @property
    def names(self) -> list[str]:
        """A name for each stored axis. A block's has its position: ["O", "I", "i2", "i3"]."""
        return [x if x.isupper() else f"{x}{axis}" for axis, x in enumerate(self.letters)]

    def factors(self, letter: str) -> list[str]:
        """The names of the stored axes that make up an axis, outermost first."""
        return [name for name in self.names if name[0].upper() == letter]


def axis_index(layout: str, letter: str, order: Literal["numpy", "acl"] = "numpy") -> int:
    """Where an axis lies: counted from the slowest (numpy), or from the fastest (ACL).

    >>> axis_index("NHWC", "C"), axis_index("NHWC", "C", order="acl")
    (3, 0)
    """
    if order not in ("numpy", "acl"):
        raise SpecError(f"order is 'numpy' or 'acl', not {show(order)}")
    letters = list(Layout.parse(layout).letters)
    if letter not in letters:
        raise SpecError(f"layout {layout} has no axis {show(letter)}; it has {', '.join(letters)}")
    if letters.count(letter) > 1:
        raise SpecError(f"layout {layout} has more than one block {letter}")
    return (letters if order == "numpy" else letters[::-1]).index(letter)


def channels_first(layout: str) -> bool:
    """Whether the channel axis comes right after the batch, rather than last."""
    return layout in CHANNELS_FIRST
