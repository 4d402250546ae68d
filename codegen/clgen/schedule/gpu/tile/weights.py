"""The weights of the tile cost model, fitted to timings of random transposes on NVIDIA's H100.

`scripts/fit_tile_cost.py` takes such timings, and fits the weights to them. On those in
`scripts/bench/tile-times.json`, a new fit chooses no better tiles than these weights do.
"""

from typing import NamedTuple


class Weights(NamedTuple):
    # Memory, in multiples of a plain copy's time. "Apart" is the chance that a line has left the
    # cache when the neighbouring tile needs it.
    base: float = 0.96
    read_pages: float = 0.0013
    written_pages: float = 0.041
    reads_apart: float = 0.019
    writes_apart: float = 0.022
    overlap_apart: float = 1.6
    written_off_burst: float = 0.017

    # Memory, in bytes added to each row of a tile.
    read_off_burst: float = 5.6
    read_off_line: float = 2.3
    read_shared_line: float = 36
    written_row: float = 1.5
    written_shared_line: float = 35
    split_sector: float = 45
    split_sector_apart: float = 430
    row_ends: float = 30
    row_ends_apart: float = 180

    # Time in which a work-group has no loads in flight.
    load_wait: float = 0.003
    realigned_wait: float = 0.0066
    store_wait: float = 0.0015
    lone_load_wait: float = 0.069
    group_wait: float = 7.2

    # Instructions, in the bytes that a copy moves meanwhile.
    load: float = 2.4
    realigned_load: float = 3
    store_division: float = 0.74
    shifted_store: float = 0.16
    store_guard: float = 0.35
    unit_carry: float = 0.27
    shifted_unit: float = 0.29
    end_unit: float = 2.5
    single_unit: float = 0.6

    # What a compute unit needs in flight to hide memory's latency.
    bytes_in_flight: float = 18_900


WEIGHTS = Weights()

# For devices that nobody has timed: only what can be counted. A row that shares a line or sector
# with another tile's costs half a line more, and an instruction as much as a byte.
COUNTED = Weights(*[0.0] * len(Weights._fields))._replace(
    base=1,
    overlap_apart=1,
    read_off_line=32,
    read_shared_line=32,
    written_shared_line=32,
    split_sector=32,
    row_ends=32,
    load=1,
    realigned_load=4,
    store_division=1,
    shifted_store=1,
    store_guard=1,
    unit_carry=1,
    shifted_unit=1,
    end_unit=1,
    single_unit=1,
    bytes_in_flight=8192,
)
