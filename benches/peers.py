"""Times PyTorch's and CuPy's sums for benches/ratios.

It prints the names of the peers that it has. Then for each line of JSON that describes a sum, it prints the median seconds
of each, by the wall clock and on a card by its events, or null if it fails or is wrong.
"""

import importlib.util
import json
import math
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

LEAST_ROUNDS = 11
LEAST_SECONDS = 0.05
# OpenMP's threads spin for 0.2 s after their work, which would take cores from whatever is timed next.
SPINNING_SECONDS = 0.25


class Case(NamedTuple):
    dtype: str
    stored_shape: list[int]
    step: int
    transposed: bool
    axes: list[int]
    on_card: bool


class Times(TypedDict):
    wall: float
    by_events: float | None


class Card(NamedTuple):
    sync: Callable[[], None]
    new_event: Callable[[], Any]
    milliseconds_between: Callable[[Any, Any], float]


def median_seconds(take: Callable[[], float]) -> float:
    times: list[float] = []
    while len(times) < LEAST_ROUNDS or sum(times) < LEAST_SECONDS:
        times.append(take())
    return statistics.median(times)


def wall_seconds(run: Callable[[], Any], sync: Callable[[], None]) -> float:
    sync()
    started = time.perf_counter()
    run()
    sync()
    return time.perf_counter() - started


def event_seconds(run: Callable[[], Any], card: Card) -> float:
    before, after = card.new_event(), card.new_event()
    before.record()
    run()
    after.record()
    card.sync()
    return card.milliseconds_between(before, after) / 1000


def checked_times(run: Callable[[], Any], in_float64: Any, elements: int, card: Card | None) -> Times | None:
    tolerance = 0.005 * math.sqrt(elements / math.prod(in_float64.shape))
    if float(abs(run() - in_float64).max()) > tolerance:
        return None
    wall = median_seconds(lambda: wall_seconds(run, card.sync if card else lambda: None))
    return {"wall": wall, "by_events": median_seconds(lambda: event_seconds(run, card)) if card else None}


def time_torch(case: Case) -> Times | None:
    import torch

    stored = torch.randn(case.stored_shape, dtype=getattr(torch, case.dtype), device="cuda" if case.on_card else "cpu")
    view = stored.permute(*reversed(range(stored.ndim))) if case.transposed else stored[..., :: case.step]
    card = Card(torch.cuda.synchronize, lambda: torch.cuda.Event(enable_timing=True), torch.cuda.Event.elapsed_time)
    in_float64 = view.sum(case.axes, dtype=torch.float64)
    return checked_times(lambda: view.sum(case.axes), in_float64, view.numel(), card if case.on_card else None)


def time_cupy(case: Case) -> Times | None:
    import cupy

    stored = cupy.random.standard_normal(case.stored_shape, dtype=case.dtype)
    view, axes = stored.T if case.transposed else stored[..., :: case.step], tuple(case.axes)
    card = Card(cupy.cuda.runtime.deviceSynchronize, cupy.cuda.Event, cupy.cuda.get_elapsed_time)
    return checked_times(lambda: view.sum(axes), view.sum(axes, dtype="float64"), view.size, card)


def unless_it_fails(timer: Callable[[Case], Times | None], case: Case) -> Times | None:
    """One peer that is broken, or has no room, must not cost the times of the other."""
    try:
        return timer(case)
    except Exception:  # noqa: BLE001
        traceback.print_exc()
        return None


def main() -> None:
    on_card = sys.argv[1] == "card"
    known = {"PyTorch": ("torch", time_torch)} | ({"CuPy": ("cupy", time_cupy)} if on_card else {})
    peers = {name: timer for name, (module, timer) in known.items() if importlib.util.find_spec(module)}
    print(json.dumps(list(peers)), flush=True)
    for line in sys.stdin:
        case = Case(**json.loads(line), on_card=on_card)
        times = [unless_it_fails(timer, case) for timer in peers.values()]
        time.sleep(0 if on_card else SPINNING_SECONDS)
        print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main()
