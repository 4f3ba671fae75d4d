"""Times PyTorch's and CuPy's sums over the shapes of benches/ratios/grid.rs, and prints Markdown."""

import importlib.util
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

ROUNDS = 11


class Case(NamedTuple):
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    step: int = 1
    transposed: bool = False

    def label(self) -> str:
        view = ", transposed" if self.transposed else ", stride 2" if self.step == 2 else ""
        return f"{list(self.shape)} over {list(self.axes)}{view}"

    def scaled(self, element_bytes: int) -> "Case":
        """With its first axis lengthened to fill 1 GiB."""
        rest = self.shape[1:]
        return self._replace(shape=(2**30 // (element_bytes * self.step * math.prod(rest)), *rest))

    def stored_shape(self) -> tuple[int, ...]:
        shape = (*self.shape[:-1], self.shape[-1] * self.step)
        return shape[::-1] if self.transposed else shape


def cases() -> Iterator[Case]:
    yield Case((2**24,), (0,))
    for step in (1, 2):
        for shape in ((1024, 512), (1024, 1024), (8192, 512), (8192, 1024)):
            yield from (Case(shape, (axis,), step) for axis in (0, 1))
    for width in (4, 3):
        yield from (Case((2**22, width), (axis,)) for axis in (0, 1))
    yield Case((2, 2**23), (1,))
    yield Case((400, 326, 287), (0, 1))
    yield Case((64,) * 4, (0, 2), transposed=True)


def median_seconds(run: Callable[[], Any], sync: Callable[[], None]) -> float:
    times = []
    for _ in range(ROUNDS + 1):
        sync()
        started = time.perf_counter()
        run()
        sync()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def time_torch(case: Case, dtype: str) -> float:
    import torch

    stored = torch.randn(case.stored_shape(), dtype=getattr(torch, dtype), device="cuda")
    view = stored.permute(*reversed(range(stored.ndim))) if case.transposed else stored[..., :: case.step]
    return median_seconds(lambda: view.sum(dim=case.axes), torch.cuda.synchronize)


def time_cupy(case: Case, dtype: str) -> float:
    import cupy

    stored = cupy.random.standard_normal(case.stored_shape(), dtype=dtype)
    view = stored.T if case.transposed else stored[..., :: case.step]
    return median_seconds(lambda: view.sum(axis=case.axes), cupy.cuda.runtime.deviceSynchronize)


def main() -> None:
    known = {"torch": time_torch, "cupy": time_cupy}
    peers = {name: timer for name, timer in known.items() if importlib.util.find_spec(name)}
    if not peers:
        sys.exit("Neither PyTorch nor CuPy is installed.")
    for dtype, size in (("float32", 4), ("float64", 8)):
        print(
            f"\n### Sums of {dtype}\n\n| shape and axes | " + " | ".join(f"{name} ms | GB/s" for name in peers) + " |"
        )
        print("|---" * (1 + 2 * len(peers)) + "|")
        for case in [*cases(), *(case.scaled(size) for case in cases())]:
            times = [timer(case, dtype) for timer in peers.values()]
            cells = (f"{seconds * 1e3:.2f} | {math.prod(case.shape) * size / seconds / 1e9:.1f}" for seconds in times)
            print(f"| {case.label()} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
