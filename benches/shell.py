"""Times the plugin in Nushell beside its peers, and prints Markdown: shell.py RELEASE_FOLDER [SECTION...]."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from huggingface_hub import hf_hub_download

RELEASE = Path(sys.argv[1]).resolve()
RANDOM = np.random.default_rng(0)
HELPERS = """
def race [rounds: int, ...contenders: closure] {
    let times = 0..$rounds | each { $contenders | each {|run| (timeit { do $run | ignore }) / 1sec } } | skip 1
    0..<($contenders | length) | each {|index| $times | each { get $index } | math median }
}
def process [file] { open --raw $"/proc/((plugin list | where name == gpu).0.pid)/($file)" }
def peak [] { (process status | parse --regex 'VmHWM:\\s+(?<kib>\\d+)').0.kib | into int | $in * 1024 }
def ticks [] { process stat | split row ' ' | slice 13..14 | into int | math sum }
"""


def nu(script: str) -> Any:
    """The script's result, from a new shell."""
    plugins = json.dumps([str(RELEASE / "nu_plugin_gpu"), str(RELEASE / "examples/nu_plugin_drain")])
    command = [os.environ["NU"], "--no-config-file", "--plugins", plugins]
    result = subprocess.run(
        [*command, "--commands", f"{HELPERS}do {{ {script} }} | to json"], check=False, capture_output=True
    )
    if result.returncode != 0:
        sys.exit(result.stderr.decode())
    return json.loads(result.stdout)


def seconds(run: Callable[[], object], rounds: int = 3) -> float:
    times = []
    for _ in range(rounds + 1):
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def compare(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"| {what} | {ours * 1e3:.1f} ms | {peer} | {theirs * 1e3:.1f} ms | {ours / theirs:.2f} |", flush=True)


def state(what: str, figure: str) -> None:
    print(f"| {what} | {figure} | | | |", flush=True)


def pipes() -> None:
    row = "{a: (random float), b: (random float), c: (random float), d: (random float), e: (random float)}"
    for what, rows, item in (("list of 10^6 floats", 10**6, "random float"), ("table of 10^5 × 5", 10**5, row)):
        contenders = "{ $x | gpu sum } { $x | drain } { $x | math sum }"
        ours, drain, built_in = nu(f"let x = 1..{rows} | each {{ {item} }}; race 5 {contenders}")
        compare(f"piped {what}", ours, "a plugin that drains it", drain)
        compare("the same", ours, "`math sum`", built_in)


def latency() -> None:
    first = "(timeit { [1.0 2.0 3.0] | gpu sum }) / 1sec"
    state("first call in a new shell", f"{statistics.median(nu(first) for _ in range(4)) * 1e3:.0f} ms")
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    state("the same, without the driver's shader cache", f"{nu(first) * 1e3:.0f} ms")
    del os.environ["MESA_SHADER_CACHE_DISABLE"]
    state("warm call on three numbers", f"{nu('race 200 { [1.0 2.0 3.0] | gpu sum }')[0] * 1e3:.2f} ms")
    idle = nu("let x = [1] | gpu upload; $x | gpu sum; sleep 1sec; let before = ticks; sleep 5sec; (ticks) - $before")
    state("processor use while idle with an array", f"{idle / os.sysconf('SC_CLK_TCK') / 5:.1%}")


def npy() -> None:
    data = RANDOM.standard_normal(2**26, dtype=np.float32)
    np.save("x.npy", data)
    np.save("tenth.npy", data[: 2**26 // 10])
    script = "{ gpu open x.npy | gpu sum } { gpu open tenth.npy | gpu sum }"
    total, peak, (ours, tenth) = nu(f"[(gpu open x.npy | gpu sum) (peak) (race 5 {script})]")
    assert total == np.float32(data.sum(dtype=np.float64))
    compare("open and sum a .npy of 256 MiB", ours, "NumPy's `load` and `sum`", seconds(lambda: np.load("x.npy").sum()))
    compare("the same", ours, "a tenth of the size", tenth)
    state("its peak memory", f"{peak / 2**20:.0f} MiB, {peak / data.nbytes:.2f} of the file")


def tables() -> None:
    frame = pl.DataFrame({name: RANDOM.standard_normal(10**6).round(6) for name in "abcde"})
    for name, part in (("x", frame), ("tenth", frame.head(10**5))):
        part.write_csv(f"{name}.csv")
        part.write_parquet(f"{name}.parquet")
    readers: dict[str, Callable[[str], pl.DataFrame]] = {"csv": pl.read_csv, "parquet": pl.read_parquet}
    for kind, read in readers.items():
        script = f"{{ gpu open x.{kind} | gpu sum }} {{ gpu open tenth.{kind} | gpu sum }}"
        totals, (ours, tenth) = nu(f"[(gpu open x.{kind} | gpu sum | values) (race 3 {script})]")
        assert np.allclose(totals, frame.sum().row(0))
        polars = seconds(lambda: read(f"x.{kind}").sum())  # noqa: B023
        compare(f"open and sum a .{kind} of 10^6 × 5", ours, "Polars", polars)
        compare("the same", ours, "a tenth of the size", tenth)
        if kind == "csv":
            compare("the same", ours, "`open`, then `math sum`", nu("(timeit { open x.csv | math sum }) / 1sec"))


def numpy_summaries(path: str) -> list[list[float]]:
    """Of a checkpoint in bfloat16."""
    raw = Path(path).read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    spans = sorted(info["data_offsets"] for name, info in json.loads(raw[8:start]).items() if name != "__metadata__")
    rows = []
    for first, end in spans:
        x = (np.frombuffer(raw, np.uint16, (end - first) // 2, start + first).astype(np.uint32) << 16).view(np.float32)
        figures = (x.min(), x.max(), np.isnan(x).sum(), np.isinf(x).sum(), x.mean(), x.std(), np.linalg.norm(x))
        rows.append([float(figure) for figure in figures])
    return rows


def checkpoint() -> None:
    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
    job = f"gpu open '{path}' --format safetensors | each {{ $in.array | gpu summary }}"
    peaks, (ours,) = nu(f"[({job} | get max) (race 1 {{ {job} }})]")
    assert peaks == [row[1] for row in numpy_summaries(path)]
    compare(
        f"summaries of SmolLM2-135M's {len(peaks)} tensors", ours, "NumPy", seconds(lambda: numpy_summaries(path), 1)
    )


def matmul() -> None:
    matrix = RANDOM.standard_normal((512, 512))
    np.save("m.npy", matrix)
    setup = "let x = gpu open m.npy | gpu upload; let m = $x | gpu download | into matrix"
    corner = "($x | gpu matmul $x | gpu slice 0 0)"
    found, (ours, built_in) = nu(f"{setup}; [{corner} (race 3 {{ $x | gpu matmul $x }} {{ $m | matrix multiply $m }})]")
    assert found == float(sum(Fraction(a) * Fraction(b) for a, b in zip(matrix[0], matrix[:, 0], strict=True)))
    compare("float64 matrix product, 512 × 512", ours, "`matrix multiply`", built_in)
    compare("the same", ours, "NumPy's BLAS", seconds(lambda: matrix @ matrix))


def stream() -> None:
    block = RANDOM.integers(-(2**24), 2**24, 2**24)
    with open("large.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (2**31,)})
        for index in range(128):
            np.ldexp(block.astype(np.float32), index % 4 - 24).tofile(file)
    job = "gpu open large.npy | gpu sum --out-dtype float64"
    total, peak, took = nu(f"let start = date now; [({job}) (peak) (((date now) - $start) / 1sec)]")
    assert total == float(Fraction(int(block.sum()) * 15 * 32, 2**24))
    state("exact sum of a .npy of 8 GiB", f"{took:.1f} s, {peak / 2**20:.0f} MiB at peak")


def main() -> None:
    print("\n### In the shell\n\n| job | ours | peer | theirs | our time over theirs |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=RELEASE) as folder:
        os.chdir(folder)
        for section in (pipes, latency, npy, tables, checkpoint, matmul, stream):
            if section.__name__ in sys.argv[2:] or not sys.argv[2:]:
                section()


if __name__ == "__main__":
    main()
