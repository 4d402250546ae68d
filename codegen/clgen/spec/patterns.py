"""einops patterns, such as "b (h p) w -> b h w p"."""

import re
from collections import Counter
from dataclasses import dataclass

from clgen.spec.errors import SpecError, located, show
from clgen.spec.limits import MAX_FORMULA_LENGTH, MAX_RANK

ELLIPSIS = "..."
_TOKEN = re.compile(r"\.\.\.|\w+|\S")

Side = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Pattern:
    """Each side has one group of names for each tensor axis. An empty group is an axis of 1.

    Until `expand` is called, a bare ellipsis stands in place of a group, as the string "...".
    """

    left: tuple[tuple[str, ...] | str, ...]
    right: tuple[tuple[str, ...] | str, ...]

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        with located(show(text)):
            if len(text) > MAX_FORMULA_LENGTH:
                raise SpecError(f"it is past the limit of {MAX_FORMULA_LENGTH:,} characters")
            sides = text.split("->")
            if len(sides) != 2:
                raise SpecError("it needs one '->', as in 'b h w c -> b c h w'")
            left, right = (_parse_side(side) for side in sides)
            if any(isinstance(group, tuple) and ELLIPSIS in group for group in left):
                raise SpecError("'...' cannot stand in parentheses on the left")
            if lone := set(_names(left)) ^ set(_names(right)):
                raise SpecError(f"{', '.join(sorted(lone))} must be on both sides")
        return cls(left, right)

    @property
    def names(self) -> list[str]:
        """The named axes, in the left side's order."""
        return [name for name in _names(self.left) if name != ELLIPSIS]

    def expand(self, rank: int) -> tuple[Side, Side]:
        """Both sides for an operand of this rank; the ellipsis becomes axes _0, _1, ..."""
        has_ellipsis = ELLIPSIS in self.left
        named = len(self.left) - has_ellipsis
        if rank < named or (rank > named and not has_ellipsis):
            least = "at least " if has_ellipsis else ""
            raise SpecError(f"the pattern needs rank {least}{named}, but the operand's is {rank}")
        hidden = [f"_{axis}" for axis in range(rank - named)]
        return _expand_side(self.left, hidden), _expand_side(self.right, hidden)


def _names(side: tuple[tuple[str, ...] | str, ...]) -> list[str]:
    return [name for group in side for name in ([group] if isinstance(group, str) else group)]


def _expand_side(side: tuple[tuple[str, ...] | str, ...], hidden: list[str]) -> Side:
    groups: list[tuple[str, ...]] = []
    for group in side:
        if isinstance(group, str):
            groups += [(name,) for name in hidden]
        elif ELLIPSIS in group:
            at = group.index(ELLIPSIS)
            groups.append((*group[:at], *hidden, *group[at + 1 :]))
        else:
            groups.append(group)
    return tuple(groups)


def _axis_names(token: str) -> tuple[str, ...]:
    if token == "1":
        return ()
    if token.isdigit():
        raise SpecError(f"an axis of {token} needs a name; give its extent in sizes")
    if token != ELLIPSIS and (not token.isidentifier() or token.strip("_") != token):
        raise SpecError(f"{show(token)} cannot name an axis; use words parted by spaces")
    return (token,)


def _parse_side(text: str) -> tuple[tuple[str, ...] | str, ...]:
    groups: list[tuple[str, ...] | str] = []
    open_group: tuple[str, ...] | None = None
    for token in _TOKEN.findall(text):
        if token == "(":
            if open_group is not None:
                raise SpecError("parentheses cannot be nested")
            open_group = ()
        elif token == ")":
            if open_group is None:
                raise SpecError("a ')' has no '('")
            groups.append(open_group)
            open_group = None
        elif open_group is not None:
            open_group += _axis_names(token)
        else:
            groups.append(ELLIPSIS if token == ELLIPSIS else _axis_names(token))
    if open_group is not None:
        raise SpecError("a '(' is not closed")
    if len(groups) - (ELLIPSIS in groups) > MAX_RANK:
        raise SpecError(f"rank {len(groups)} is past the limit of {MAX_RANK}")
    for name, count in Counter(_names(tuple(groups))).items():
        if count > 1:
            raise SpecError(f"{name} appears twice on one side")
    return tuple(groups)
