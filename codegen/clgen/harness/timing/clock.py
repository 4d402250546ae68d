"""The one way that anything is timed: calls back to back between two syncs, in rounds."""

import math
import time
from collections.abc import Callable

ROUNDS = 5
ROUND_SECONDS = 0.008
MAX_CALLS_PER_ROUND = 500
# Calls this slow hardly vary, so rounds after the second stop once this much time has gone.
ENOUGH_SECONDS = 0.5

Action = Callable[[], object]


def time_rounds(call: Action, sync: Action, rounds: int = ROUNDS) -> list[float]:
    """The seconds per call in each round, after a warm-up call that is not counted."""
    _one_round(call, sync, 1)
    times = [_one_round(call, sync, 1)]
    calls = min(math.ceil(ROUND_SECONDS / max(times[0], 1e-6)), MAX_CALLS_PER_ROUND)
    if calls > 1:
        times.clear()
    while len(times) < rounds and (len(times) < 2 or sum(times) * calls < ENOUGH_SECONDS):
        times.append(_one_round(call, sync, calls))
    return times


def best_time(call: Action, sync: Action, rounds: int = ROUNDS) -> float:
    """The seconds per call in the fastest round."""
    return min(time_rounds(call, sync, rounds))


def _one_round(call: Action, sync: Action, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    sync()
    return (time.perf_counter() - start) / calls
