"""Times PyTorch's and CuPy's sums for benches/ratios.

It prints the names of the peers that it has. Then for each line of JSON that describes a sum, it prints the median seconds
of each, or null for a wrong answer.
"""

import importlib.util
import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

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


def checked_seconds(run: Callable[[], Any], in_float64: Any, elements: int, sync: Callable[[], None]) -> float | None:
    tolerance = 0.005 * math.sqrt(elements / math.prod(in_float64.shape))
    if float(abs(run() - in_float64).max()) > tolerance:
        return None
    times: list[float] = []
    while len(times) < LEAST_ROUNDS or sum(times) < LEAST_SECONDS:
        sync()
        started = time.perf_counter()
        run()
        sync()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def time_torch(case: Case) -> float | None:
    import torch

    stored = torch.randn(case.stored_shape, dtype=getattr(torch, case.dtype), device="cuda" if case.on_card else "cpu")
    view = stored.permute(*reversed(range(stored.ndim))) if case.transposed else stored[..., :: case.step]
    sync = torch.cuda.synchronize if case.on_card else lambda: None
    return checked_seconds(lambda: view.sum(case.axes), view.sum(case.axes, dtype=torch.float64), view.numel(), sync)


def time_cupy(case: Case) -> float | None:
    import cupy

    stored = cupy.random.standard_normal(case.stored_shape, dtype=case.dtype)
    view, axes = stored.T if case.transposed else stored[..., :: case.step], tuple(case.axes)
    sync = cupy.cuda.runtime.deviceSynchronize
    return checked_seconds(lambda: view.sum(axes), view.sum(axes, dtype="float64"), view.size, sync)


def main() -> None:
    on_card = sys.argv[1] == "card"
    known = {"PyTorch": ("torch", time_torch)} | ({"CuPy": ("cupy", time_cupy)} if on_card else {})
    peers = {name: timer for name, (module, timer) in known.items() if importlib.util.find_spec(module)}
    print(json.dumps(list(peers)), flush=True)
    for line in sys.stdin:
        case = Case(**json.loads(line), on_card=on_card)
        times = [timer(case) for timer in peers.values()]
        time.sleep(0 if on_card else SPINNING_SECONDS)
        print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main()
