"""Turns users' text into C literals and identifiers, so that none of it can become code."""

import re
from collections.abc import Iterable

# C99 guarantees literals of 4,095 bytes, and MSVC's limit is not far above.
_LONGEST_LITERAL = 1000
_USUAL_LITERAL = 110

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or
    or_eq private protected public register reinterpret_cast requires restrict return short signed
    sizeof static static_assert static_cast struct switch template this thread_local throw true try
    typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile while
    xor xor_eq
"""
_MACROS = """
    B0 I IN L_ctermid L_cuserid L_tmpnam P_tmpdir cdecl complex errno far h_addr h_errno hyper i386
    imaginary interface linux math_errhandling mips near noreturn pascal sa_handler sa_sigaction
    small sparc st_atime st_ctime st_mtime stderr stdin stdout sun unix
"""
_RESERVED = frozenset((_KEYWORDS + _MACROS).split())

# Names in the style of a macro (EOF, PRId64), of a type (size_t), or of OpenCL's and our own.
_RESERVED_STYLE = re.compile(r"[A-Z][A-Z0-9_]{2}.*|.*_t|cl_.*|clgen.*")


def string(text: str) -> str:
    """A C string literal. Long text is cut short."""
    escaped = (
        _ESCAPES.get(chr(byte), chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in text.encode(errors="replace")[: 4 * _LONGEST_LITERAL]
    )
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", "".join(escaped)) + '"'  # ?? starts a trigraph


def strings(text: str, weightless: str) -> list[str]:
    """Literals that together hold the whole text. Short lines share one; a very long one is cut.

    `weightless` counts as empty, so that texts that differ only in that word are cut alike.
    """
    runs = [""]
    for line in text.splitlines(keepends=True):
        if runs[-1] and len((runs[-1] + line).replace(weightless, "")) > _USUAL_LITERAL:
            runs.append("")
        runs[-1] += line
    return [
        string(run[start : start + _LONGEST_LITERAL])
        for run in runs
        for start in range(0, len(run), _LONGEST_LITERAL)
    ]


def integer(value: object) -> str:
    """A C expression for a signed 64-bit constant."""
    if not isinstance(value, int) or not -(2**63) <= value < 2**63:
        raise ValueError(f"{value!r} is not a 64-bit integer")
    if value == -(2**63):
        return "INT64_MIN"
    return f"{value:d}" if abs(value) < 2**31 else f"INT64_C({value})"


def identifiers(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A distinct identifier for each name: the name itself if it is safe in C and C++."""
    used = set(taken)
    found = []
    for name in names:
        word = re.sub(r"\W", "_", name, flags=re.ASCII)
        if not word[:1].isalpha():
            word = f"v{word}"
        if word in _RESERVED or _RESERVED_STYLE.fullmatch(word):
            word += "_"
        while word in used:
            word += "_"
        used.add(word)
        found.append(word)
    return found
