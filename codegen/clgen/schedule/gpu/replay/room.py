"""The sizes that are compiled into a replayed tile, and the layout of its local memory."""

from dataclasses import dataclass

from clgen.schedule.targets import WORD_BYTES

PIECE_BYTES = 16
"""What a work-item fetches into a stage at a time."""
STAGES = 4
"""How many repeats are fetched at once."""

# Half a piece, so that a tile fits its stage even if it uses only half of what is fetched.
_ITEM_BYTES = PIECE_BYTES // 2
_KEYS_PER_ITEM = PIECE_BYTES // WORD_BYTES
_TABLE_WORDS_PER_ITEM = 3
_LEAST_ROWS = 128


@dataclass(frozen=True)
class Room:
    work_group: int
    width: int
    """The bytes of an element as it is read."""
    widest: int
    """The bytes of an element in the widest type that it takes on."""
    fills: int
    sources: int

    @property
    def lanes(self) -> int:
        """The elements of a work-item's vector."""
        return max(min(_ITEM_BYTES // self.width, PIECE_BYTES // self.widest), 1)

    @property
    def piece(self) -> int:
        """The elements of a piece."""
        return PIECE_BYTES // self.width

    @property
    def pitch(self) -> int:
        """The words from one piece of a stage to the next. An odd number spreads the banks."""
        return PIECE_BYTES // WORD_BYTES + (self.width <= WORD_BYTES)

    @property
    def keys(self) -> int:
        """The size of the hash table of pieces, which borrows the first stage."""
        return _KEYS_PER_ITEM * self.work_group

    @property
    def first_fill(self) -> int:
        """Where in a stage the fills stand, behind the pieces, in elements."""
        return self.work_group * self.pitch * WORD_BYTES // self.width

    @property
    def stage(self) -> int:
        """The elements of a stage."""
        return self.first_fill + -(-self.fills // self.piece) * self.piece

    @property
    def most_repeats(self) -> int:
        """Each takes a row of a table: a word for each source, and one for the border."""
        return max(_TABLE_WORDS_PER_ITEM * self.work_group // (self.sources + 1), _LEAST_ROWS)

    @property
    def local_bytes(self) -> int:
        """The stages, a count of pieces, and a row for each repeat."""
        words = 1 + self.most_repeats * (self.sources + 1)
        return STAGES * self.stage * self.width + words * WORD_BYTES
