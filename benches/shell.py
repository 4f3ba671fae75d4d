"""Times the plugin in Nushell beside its peers, and prints Markdown: shell.py RELEASE_FOLDER [SECTION...]."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import date
from fractions import Fraction
from functools import partial, reduce
from pathlib import Path
from typing import Any

import duckdb
import gguf
import numpy as np
import pandas as pd
import polars as pl
import scipy
from huggingface_hub import hf_hub_download
from polars.testing import assert_frame_equal

RELEASE = Path(sys.argv[1]).resolve()
RANDOM = np.random.default_rng(0)
HELPERS = """
def race [rounds: int, ...contenders: closure] {
    let times = 0..$rounds | each { $contenders | each {|run| (timeit { do $run | ignore }) / 1sec } } | skip 1
    0..<($contenders | length) | each {|index| $times | each { get $index } | math median }
}
def process [file] { open --raw $"/proc/((plugin list | where name == gpu).0.pid)/($file)" }
def peak [] { (process status | parse --regex 'VmHWM:\\s+(?<kib>\\d+)').0.kib | into int | $in * 1024 }
def bytes-read [] { (process io | lines | parse 'rchar: {bytes}').0.bytes | into int }
def ticks [] { process stat | split row ' ' | slice 13..14 | into int | math sum }
"""


def nu(script: str, cores: int | None = None) -> Any:
    """The script's result, from a new shell, which may be kept to some cores."""
    plugins = json.dumps([str(RELEASE / "nu_plugin_gpu"), str(RELEASE / "examples/nu_plugin_drain")])
    command = [os.environ["NU"], "--no-config-file", "--plugins", plugins]
    if cores:
        command = ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores])), *command]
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


def compare(what: str, ours: float, peer: str, theirs: float) -> float:
    print(f"| {what} | {ours * 1e3:.1f} ms | {peer} | {theirs * 1e3:.1f} ms | {ours / theirs:.2f} |", flush=True)
    return ours / theirs


def against(what: str, job: str, peer: str, theirs: Callable[[], object]) -> float:
    """They take turns, so that a busy moment of the machine falls on both alike."""
    turns = [(nu(f"race 3 {{ {job} }}")[0], seconds(theirs)) for _ in range(7)]
    our_time, their_time = map(statistics.median, zip(*turns, strict=True))
    return compare(what, our_time, peer, their_time)


def beside(what: str, job: str, neighbour: str, other_job: str, setup: str = "") -> None:
    ours, theirs = nu(f"{setup}; race 3 {{ {job} }} {{ {other_job} }}")
    compare(what, ours, neighbour, theirs)


def state(what: str, figure: str) -> None:
    print(f"| {what} | {figure} | | | |", flush=True)


def default_device() -> str:
    return str(nu("gpu devices | where default | get 0.id"))


def pipes() -> None:
    row = "{a: (random float), b: (random float), c: (random float), d: (random float), e: (random float)}"
    for what, rows, item in (("list of 10^6 floats", 10**6, "random float"), ("table of 10^5 × 5", 10**5, row)):
        contenders = "{ $x | gpu sum } { $x | drain } { $x | math sum }"
        ours, drain, built_in = nu(f"let x = 1..{rows} | each {{ {item} }}; race 5 {contenders}")
        compare(f"piped {what}", ours, "a plugin that drains it", drain)
        compare("the same", ours, "`math sum`", built_in)


def first_call(command: str) -> float:
    return float(statistics.median(nu(f"(timeit {{ [1.0 2.0] | gpu {command} }}) / 1sec") for _ in range(5)))


def latency() -> None:
    state("first call in a new shell", f"{first_call('sum') * 1e3:.0f} ms")
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    compare("first summary without the driver's shader cache", first_call("summary"), "first sum", first_call("sum"))
    del os.environ["MESA_SHADER_CACHE_DISABLE"]
    state("warm call on three numbers", f"{nu('race 200 { [1.0 2.0 3.0] | gpu sum }')[0] * 1e3:.2f} ms")
    idle = nu("let x = [1] | gpu upload; $x | gpu sum; sleep 1sec; let before = ticks; sleep 5sec; (ticks) - $before")
    state("processor use while idle with an array", f"{idle / os.sysconf('SC_CLK_TCK') / 5:.1%}")


def npy() -> None:
    for dtype in ("float64", "float32"):
        data = RANDOM.standard_normal(2**28 // np.dtype(dtype).itemsize).astype(dtype)
        np.save("x.npy", data)
        total, spread, peak = nu("[(gpu open x.npy | gpu sum) (gpu open x.npy | gpu stddev) (peak)]")
        assert total == data.dtype.type(math.fsum(data)) and math.isclose(spread, data.std(dtype=float), rel_tol=1e-7)
        job = "gpu open x.npy | gpu"
        against(f"sum of a .npy of 256 MiB, {dtype}", f"{job} sum", "NumPy", lambda: np.load("x.npy").sum())
        against("its standard deviation", f"{job} stddev", "NumPy", lambda: np.load("x.npy").std())
        device = default_device()
        assert total == nu(f"{job} sum --device {device}")
        against("its sum by kernels", f"{job} sum --device {device}", "NumPy", lambda: np.load("x.npy").sum())
    against("its sum", f"{job} sum", "NumPy over a mapped file", lambda: np.load("x.npy", mmap_mode="r").sum())
    np.save("tenth.npy", data[: data.size // 10])
    beside("its sum", f"{job} sum", "a tenth of the size", "gpu open tenth.npy | gpu sum")
    state("its peak memory", f"{peak / 2**20:.0f} MiB")

    cube = data[: 400 * 326 * 287].reshape(400, 326, 287)
    np.save("x.npy", cube)
    job = "gpu open x.npy | gpu sum --axis [0 1] | gpu download"
    assert nu(job) == [np.float32(math.fsum(cube[:, :, column].flat)) for column in range(287)]
    against("float32 (400, 326, 287) over axes (0, 1)", job, "NumPy", lambda: np.load("x.npy").sum(axis=(0, 1)))


def cliffs() -> None:
    """Jobs beside neighbours that they should cost about as much as. The files are too large to be cached."""
    data = RANDOM.standard_normal(2**26, dtype=np.float32)
    for shape in ((8192, 8192), (512, 131072)):
        np.save("x.npy", np.asfortranarray(data.reshape(shape)))
        save, copy = "gpu save --force y.npy", "gpu open x.npy | gpu contiguous"
        beside(f"saving a Fortran-order {shape}", f"gpu open x.npy | {save}", "a copy first", f"{copy} | {save}")
    np.save("x.npy", data.reshape(8192, 8192))
    np.savez_compressed("x.npz", x=data.reshape(8192, 8192).round(1))
    for name, opening in ((".npy", "gpu open x.npy"), ("compressed .npz", "gpu open x.npz --name x")):
        crossed, straight = (f"let x = {opening}; $x | gpu dot ($x {view})" for view in ("| gpu transpose", ""))
        beside(f"dot of a {name} with its transpose", crossed, "with itself", straight)
    np.save("x.npy", data.reshape(512, 131072))
    np.save("y.npy", data.astype(np.float16))
    views = ("gpu reshape 131072 512 | gpu transpose", "gpu reshape 512 131072")
    crossed, straight = (f"gpu open x.npy | gpu dot (gpu open y.npy | {view})" for view in views)
    beside("dot of (512, 131072) with the transpose of another type", crossed, "not transposed", straight)
    for shape, length in (((8192, 8192), 16), ((64, 1048576), 16), ((1024, 65536), 512)):
        np.save("x.npy", data.reshape(shape))
        across, along = (f"gpu open x.npy | gpu sum --chunks {length} --axis {axis}" for axis in (0, 1))
        beside(f"chunks of {length} across the rows of {shape}", across, "along them", along)
    pl.DataFrame(data[: 100 * 2000].reshape(100, 2000).astype(float)).write_parquet("wide.parquet")
    setup = "let x = gpu open wide.parquet"
    for what, table in (("a file", "gpu open wide.parquet"), ("an open table", "$x")):
        summary, stddev = f"{table} | gpu summary", f"{table} | gpu stddev --keep-dims"
        beside(f"summary of 2,000 columns of {what}", summary, "their stddev as a handle", stddev, setup)
        beside("the same", summary, "their stddev as a plain value", f"{stddev} | gpu download", setup)


def against_engines(what: str, job: str, by_polars: Callable[[], object], query: str) -> float:
    """Beside the faster of Polars and DuckDB, each of which ends with its result in its own memory."""
    engines = {"Polars": by_polars, "DuckDB": lambda: duckdb.execute(f"create or replace temp table result as {query}")}
    fastest = min(engines, key=lambda name: seconds(engines[name]))
    return against(what, job, fastest, engines[fastest])


def scan(name: str) -> pl.LazyFrame:
    return pl.scan_csv(name) if name.endswith(".csv") else pl.scan_parquet(name)


def write(frame: pl.DataFrame, name: str) -> None:
    """As Polars writes it, or DuckDB if that is in the name. Their Parquet files have zstd and Snappy."""
    if name.endswith(".csv"):
        frame.write_csv(name)
    elif "DuckDB" in name:
        frame.write_parquet("draft.parquet")
        duckdb.execute(f"copy (from 'draft.parquet') to '{name}'")
    else:
        frame.write_parquet(name)


def keyed(rows: int, keys: int) -> pl.DataFrame:
    names = pl.Series([f"id{key:07}" for key in range(keys)])
    numbers = {name: RANDOM.standard_normal(rows) for name in "ab"}
    return pl.DataFrame({"k": names.gather(RANDOM.integers(0, keys, rows)), **numbers})


def column_sums(name: str, digits: int | None) -> None:
    columns = {column: RANDOM.standard_normal(2 * 10**6) for column in "abcde"}
    frame = pl.DataFrame({column: x if digits is None else x.round(digits) for column, x in columns.items()})
    write(frame, name)
    job = f"gpu open {name} | gpu sum"
    assert nu(f"{job} | values") == [math.fsum(column) for column in frame]
    what = f"sum of {name}, 2 million × 5 floats" + (f" with {digits} decimals" if digits else "")
    against_engines(what, job, lambda: scan(name).sum().collect(), f"select sum(columns(*)) from '{name}'")


def group_means(name: str, rows: int, keys: int) -> None:
    frame = keyed(rows, keys)
    write(frame, name)
    job = f"gpu open {name} | gpu mean --by k"
    first = frame.filter(k=frame["k"][0])["a"]
    assert nu(f"{job} | [($in | length) $in.0.a]") == [keys, float(sum(map(Fraction, first)) / len(first))]
    what = f"means of two columns by {keys:,} text keys, {rows:,} rows of {name}"
    query = f"select k, avg(a), avg(b) from '{name}' group by k"
    against_engines(what, job, lambda: scan(name).group_by("k").mean().collect(), query)


def sums_by_two_keys(name: str) -> None:
    rows, names = 10**7, pl.Series([f"id{key:03}" for key in range(100)])
    keys = {key: names.gather(RANDOM.integers(0, 100, rows)) for key in "kl"}
    frame = pl.DataFrame({**keys, "a": RANDOM.integers(1, 6, rows)})
    write(frame, name)
    job = f"gpu open {name} | gpu sum --by [k l]"
    assert nu(f"{job} | [($in | length) $in.0.a]") == [10**4, frame.filter(k=frame["k"][0], l=frame["l"][0])["a"].sum()]
    what, query = (
        f"a sum by 100 × 100 text keys, {rows:,} rows of {name}",
        f"select k, l, sum(a) from '{name}' group by all",
    )
    against_engines(what, job, lambda: scan(name).group_by("k", "l").sum().collect(), query)


def scans() -> None:
    """What a scan leaves unread, and what it keeps in memory."""
    rows = 10**7
    frame = keyed(rows, 10**4).with_columns(time=pl.int_range(rows))
    frame.write_parquet("x.parquet", row_group_size=122880)
    whole = "gpu open x.parquet | gpu select a b | gpu sum"
    some = f"gpu open x.parquet | gpu where time >= {rows // 2} and time < {rows // 2 + rows // 100} | gpu select a b | gpu sum"
    assert nu(f"({some}).a") == math.fsum(frame["a"][rows // 2 : rows // 2 + rows // 100])
    beside("sums of the 1% of sorted Parquet rows that a filter keeps", some, "no filter", whole, "null")

    related, spread = (f"gpu open x.parquet | gpu select k a b | gpu {job} --by k" for job in ("correlation", "stddev"))
    first = frame.filter(k=frame["k"][0])
    assert math.isclose(nu(f"({related}).0.b"), np.corrcoef(first["a"], first["b"])[0, 1], rel_tol=1e-9)
    beside("a correlation by 10,000 keys", related, "their standard deviations", spread, "null")

    chained = "1..100 | reduce --fold (gpu open x.parquet | gpu get a) {|_, x| $x + 1.0 } | gpu max"
    largest, peak = nu(f"[({chained}) (peak)]")
    assert largest == reduce(lambda x, _: x + 1.0, range(100), frame["a"].to_numpy().max())
    state("100 chained `+ 1.0` on a streamed column", f"{peak / 2**20:.0f} MiB at peak")

    os.mkdir("sparse")
    for index in range(5000):
        Path(f"sparse/{index}.csv").write_text(f"c{index}\n" + "1\n" * 100)
    job = "gpu open sparse | gpu sum | values | uniq"
    totals, peak, took = nu(f"let start = date now; [({job}) (peak) (((date now) - $start) / 1sec)]")
    assert totals == [100]
    state("sums of 5,000 files that each have a column of their own", f"{took:.1f} s, {peak / 2**20:.0f} MiB at peak")


def tables() -> None:
    column_sums("x.csv", 6)
    column_sums("x.csv", None)
    column_sums("x.parquet", None)
    group_means("x.csv", 3 * 10**6, 100)
    group_means("x.parquet", 10**7, 100)
    group_means("x.parquet", 10**7, 10**5)
    sums_by_two_keys("x.parquet")

    block = keyed(10**6, 10**5)
    rows = block.write_csv(include_header=False).encode()
    copies = math.ceil(1.6e9 / len(rows))
    with open("x.csv", "wb") as file:
        file.writelines([b"k,a,b\n", *[rows] * copies])
    job = "gpu open x.csv | gpu sum --by k | get 0.a"
    total, peak, took = nu(f"let start = date now; [({job}) (peak) (((date now) - $start) / 1sec)]")
    assert total == math.fsum(list(block.filter(k=block["k"][0])["a"]) * copies)
    state("sums by 100,000 keys of a .csv of 1.6 GB", f"{took:.1f} s, {peak / 2**20:.0f} MiB at peak")
    os.remove("x.csv")


def amounts() -> None:
    cents = {column: RANDOM.integers(-(10**7), 10**7, 2 * 10**6) for column in "abcde"}
    totals = [float(Fraction(int(column.sum()), 100)) for column in cents.values()]
    pl.DataFrame({name: column / 100 for name, column in cents.items()}).write_csv("amounts.csv", float_precision=2)
    job = "gpu open amounts.csv | gpu sum"
    assert nu(f"{job} | values") == totals
    what = "exact sums of a CSV of 2 million × 5 amounts"
    against(what, job, "Polars' float sums", lambda: pl.scan_csv("amounts.csv").sum().collect())
    written = {name: [f"${own / 100:,.2f}" for own in column] for name, column in cents.items()}
    pl.DataFrame(written).write_csv("dollars.csv")
    job = "gpu open dollars.csv | gpu sum"
    assert nu(f"{job} | values") == totals
    cleaned = pl.scan_csv("dollars.csv").select(pl.all().str.replace_many({"$": "", ",": ""}).cast(pl.Float64).sum())
    against("the same, written as $1,234.56", job, "Polars, removing both", cleaned.collect)


def nested_log() -> None:
    rows = 10**6
    paths = pl.Series([f"/api/v1/items/{number}" for number in range(100)])
    http = {
        "method": pl.Series(["GET", "PUT", "POST"]).gather(RANDOM.integers(0, 3, rows)),
        "path": paths.gather(RANDOM.integers(0, len(paths), rows)),
        "status": RANDOM.choice([200, 404, 500], rows),
        "ms": RANDOM.lognormal(3, 1, rows).round(3),
    }
    user = {"id": RANDOM.integers(0, 10**6, rows), "plan": pl.Series(["free", "team"]).gather(np.arange(rows) % 2)}
    pl.DataFrame({"http": pl.DataFrame(http).to_struct(), "user": pl.DataFrame(user).to_struct()}).with_columns(
        time=pl.from_epoch(pl.int_range(rows) + 1_750_000_000).dt.to_string("%FT%TZ"),
        level=pl.lit("info"),
        message=pl.lit("request completed"),
    ).write_ndjson("log.ndjson")
    job = "gpu open log.ndjson | gpu quantile 0.95 http.ms --by http.path"
    query = "select http.path, quantile_cont(http.ms, 0.95) from 'log.ndjson' group by 1"
    found, expected = dict(nu(f"{job} | each {{ values }}")), dict(duckdb.execute(query).fetchall())
    assert found.keys() == expected.keys() and all(math.isclose(found[path], expected[path]) for path in found)
    what = "p95 of a nested field by a nested key, in 1 million lines of NDJSON"
    against(what, job, "DuckDB", lambda: duckdb.execute(query).fetchall())


def piped_csv() -> None:
    frame = keyed(10**6, 100)
    frame.write_csv("rows.csv", include_header=False)
    copies = math.ceil(2e9 / Path("rows.csv").stat().st_size)
    producer = f"^sh -c 'echo k,a,b; for _ in $(seq {copies}); do cat rows.csv; done'"
    job = f"{producer} | gpu open --format csv | gpu sum --by k"
    started = time.perf_counter()
    total, peak = nu(f"[({job}).0.a (peak)]")
    took = time.perf_counter() - started
    assert total == float(copies * sum(map(Fraction, frame.filter(k=frame["k"][0])["a"])))
    state("sums by 100 keys of 2 GB of piped CSV", f"{took:.0f} s, {peak / 2**20:.0f} MiB at peak")


def snappy() -> None:
    column_sums("by-DuckDB.parquet", None)
    group_means("by-DuckDB.parquet", 10**7, 100)
    group_means("by-DuckDB.parquet", 10**7, 10**5)


PRICING_SUMMARY = """
gpu open lineitem.parquet
| gpu where l_shipdate <= 1998-09-02
| gpu agg --by [l_returnflag l_linestatus] {|g|
    let discounted = $g.l_extendedprice * (1 - $g.l_discount)
    {
        sum_qty: ($g.l_quantity | gpu sum)
        sum_base_price: ($g.l_extendedprice | gpu sum)
        sum_disc_price: ($discounted | gpu sum)
        sum_charge: ($discounted * (1 + $g.l_tax) | gpu sum)
        count: ($g | length)
        avg_qty: ($g.l_quantity | gpu mean)
        avg_price: ($g.l_extendedprice | gpu mean)
        avg_disc: ($g.l_discount | gpu mean)
    }
}
| sort-by l_returnflag l_linestatus
"""
PRICING_SUMMARY_SQL = """
select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)),
    sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), count(*),
    avg(l_quantity), avg(l_extendedprice), avg(l_discount)
from 'lineitem.parquet' where l_shipdate <= date '1998-09-02' group by all order by all
"""
REVENUE_CHANGE = """
gpu open lineitem.parquet
| gpu where l_shipdate >= 1994-01-01 and l_shipdate < 1995-01-01
| gpu where l_discount >= 0.05 and l_discount <= 0.07 and l_quantity < 24
| gpu insert revenue {|row| $row.l_extendedprice * $row.l_discount }
| gpu get revenue
| gpu sum
"""
REVENUE_CHANGE_SQL = """
select sum(l_extendedprice * l_discount) from 'lineitem.parquet'
where l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01'
    and l_discount between 0.05 and 0.07 and l_quantity < 24
"""


def pricing_summary() -> pl.LazyFrame:
    quantity, price, discount = pl.col("l_quantity"), pl.col("l_extendedprice"), pl.col("l_discount")
    discounted, keys = price * (1 - discount), ("l_returnflag", "l_linestatus")
    sums = [column.sum() for column in (quantity, price, discounted, discounted * (1 + pl.col("l_tax")))]
    fields = [*sums, pl.len(), quantity.mean(), price.mean(), discount.mean()]
    shipped = scan("lineitem.parquet").filter(pl.col("l_shipdate") <= date(1998, 9, 2))
    return shipped.group_by(keys).agg(field.alias(str(place)) for place, field in enumerate(fields)).sort(keys)


def revenue_change() -> pl.LazyFrame:
    rows = scan("lineitem.parquet").filter(
        pl.col("l_shipdate").is_between(date(1994, 1, 1), date(1995, 1, 1), closed="left"),
        pl.col("l_discount").is_between(0.05, 0.07),
        pl.col("l_quantity") < 24,
    )
    return rows.select((pl.col("l_extendedprice") * pl.col("l_discount")).sum())


def tpch() -> None:
    """Queries 1 and 6 of TPC-H, at scale 1."""
    subprocess.run(["tpchgen-cli", "parquet", "--scale-factor", "1", "--tables", "lineitem", "--quiet"], check=True)
    groups, first_peak = nu(f"[({PRICING_SUMMARY} | each {{ values }}) (peak)]")
    for ours, theirs in zip(groups, duckdb.execute(PRICING_SUMMARY_SQL).fetchall(), strict=True):
        assert ours[:7] == [*theirs[:2], *map(float, theirs[2:7])]
        # DuckDB's means are not exact.
        assert all(math.isclose(*means, rel_tol=1e-15) for means in zip(ours[7:], theirs[7:], strict=True))
    revenue, sixth_peak = nu(f"[({REVENUE_CHANGE}) (peak)]")
    assert revenue == float(duckdb.execute(REVENUE_CHANGE_SQL).fetchall()[0][0])
    against_engines("TPC-H query 1", PRICING_SUMMARY, pricing_summary().collect, PRICING_SUMMARY_SQL)
    against_engines("TPC-H query 6", REVENUE_CHANGE, revenue_change().collect, REVENUE_CHANGE_SQL)
    turns = [[nu(f"race 3 {{ {PRICING_SUMMARY} }}", cores)[0] for cores in (1, 2)] for _ in range(3)]
    on_one, on_two = (statistics.median(times) for times in zip(*turns, strict=True))
    compare("query 1 on one core", on_one, "on two", on_two)
    state("their peak memory", f"{first_peak / 2**20:.0f} MiB, {sixth_peak / 2**20:.0f} MiB")
    os.remove("lineitem.parquet")


def mixed(rows: int, columns: int) -> pl.DataFrame:
    """Columns of ints and of floats, in no pattern."""
    draw = (lambda: RANDOM.integers(0, 1000, rows), lambda: RANDOM.standard_normal(rows).round(3))
    return pl.DataFrame({f"c{index}": draw[kind]() for index, kind in enumerate(RANDOM.integers(0, 2, columns))})


def growth() -> None:
    """Jobs on tables beside the same on a tenth of the size."""
    device = default_device()

    def tenfold(what: str, kind: str, make: Callable[[int], pl.DataFrame], job: str, opening: str = "") -> None:
        write(make(1), f"tenth.{kind}")
        write(make(10), f"x.{kind}")
        setup = f"let x = gpu open x.{kind} {opening}; let tenth = gpu open tenth.{kind} {opening}" if opening else ""
        whole, tenth = (f"${name}" if opening else f"gpu open {name}.{kind}" for name in ("x", "tenth"))
        beside(what, f"{whole} | {job}", "a tenth of them", f"{tenth} | {job}", setup or "null")

    for kind in ("csv", "parquet"):
        tenfold(
            f"means by keys of 20 million rows of .{kind}", kind, lambda n: keyed(n * 2 * 10**6, 100), "gpu mean -b k"
        )
        tenfold(f"sums of 20,000 columns of .{kind}", kind, lambda n: mixed(1000, n * 2000), "gpu sum --keep-dims")
    tenfold("row totals of 2,000 int and float columns", "parquet", lambda n: mixed(10**4, n * 200), "gpu sum -a 1")
    uploaded = ("parquet", lambda n: mixed(10**4, n * 200), "gpu sum -a 1", "| gpu upload")
    tenfold("the same, uploaded", *uploaded)
    for route, flag in (("folded", ""), ("by kernels", f"--device {device}")):
        job = f"gpu variance --by k {flag} | ignore"
        tenfold(
            f"variances by 3 million keys, {route}", "parquet", lambda n: keyed(n * 10**6, n * 3 * 10**5).drop("b"), job
        )


def tensors(path: str) -> Iterator[np.ndarray]:
    """Those of a checkpoint, in its order. NumPy has no bfloat16, so that is widened."""
    raw = Path(path).read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    listed = [info for name, info in json.loads(raw[8:start]).items() if name != "__metadata__"]
    for info in sorted(listed, key=lambda info: info["data_offsets"]):
        first, end = info["data_offsets"]
        dtype = np.dtype({"BF16": "<u2", "F32": "<f4", "I64": "<i8"}[info["dtype"]])
        x = np.frombuffer(raw, dtype, (end - first) // dtype.itemsize, start + first).reshape(info["shape"])
        yield (x.astype(np.uint32) << 16).view(np.float32) if info["dtype"] == "BF16" else x


def numpy_summaries(path: str) -> list[tuple[Any, ...]]:
    return [
        (x.min(), x.max(), np.isnan(x).sum(), np.isinf(x).sum(), x.mean(), x.std(), np.linalg.norm(x))
        for x in tensors(path)
    ]


def checkpoints() -> None:
    for model in ("HuggingFaceTB/SmolLM2-135M-Instruct", "timm/resnet18.a1_in1k"):
        path = hf_hub_download(model, "model.safetensors")
        job = f"gpu open '{path}' --format safetensors | gpu summary"
        peaks = nu(f"{job} | get max")
        assert peaks == [row[1] for row in numpy_summaries(path)]
        against(f"summaries of the {len(peaks)} tensors of {model}", job, "NumPy", partial(numpy_summaries, path))


def plots() -> None:
    """Pictures beside the summary of the same data, from a file and from the device's memory."""
    data = RANDOM.standard_normal(2**26, dtype=np.float32)
    data[12_345_678] = 99
    np.save("line.npy", data)
    np.save("square.npy", data.reshape(8192, 8192))
    model = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
    inputs = (
        ("2^26 float32", "gpu open line.npy", "gpu upload", "99"),
        ("8,192 × 8,192 float32", "gpu open square.npy", "gpu upload", "99"),
        ("SmolLM2-135M", f"gpu open '{model}' --format safetensors", "update array { gpu upload }", "-1.96"),
    )
    plot = "gpu plot --width 120"
    for what, opening, upload, extreme in inputs:
        assert extreme in nu(f"{opening} | {plot}")
        for place, setup, source in (("a file", "null", opening), ("resident", f"let x = {opening} | {upload}", "$x")):
            ours, theirs = nu(f"{setup}; race 7 {{ {source} | {plot} }} {{ {source} | gpu summary }}")
            compare(f"plot of {what}, {place}", ours, "its summary", theirs)


def printing() -> None:
    """Handles of files of 10 GB, each printed by a new shell that has started its plugin."""

    def printed(what: str, opening: str, sign: str) -> None:
        job = f"[1] | gpu sum; let x = {opening}; [(timeit {{ $x | table }} | $in / 1sec) ($x | table)]"
        times, texts = zip(*(nu(job) for _ in range(5)), strict=True)
        assert sign in texts[0]
        state(f"printing {what}", f"{statistics.median(times) * 1e3:.0f} ms")

    np.lib.format.open_memmap("large.npy", "w+", np.float32, (50_000, 50_000))
    printed("a .npy of 10 GB", "gpu open large.npy", "[50000, 50000]")
    os.remove("large.npy")
    block = keyed(10**6, 100)
    rows = block.write_csv(include_header=False).encode()
    with open("large.csv", "wb") as file:
        file.writelines([b"k,a,b\n", *[rows] * math.ceil(1e10 / len(rows))])
    printed("a CSV of 10 GB", "gpu open large.csv", "? rows")
    printed("its rows that a filter keeps, one in 750", "gpu open large.csv | gpu where a > 3", "? rows")
    os.remove("large.csv")
    pl.concat([block.lazy()] * 600).sink_parquet("large.parquet", compression="uncompressed")
    printed("a Parquet file of 10 GB", "gpu open large.parquet", "600,000,000 rows")
    os.remove("large.parquet")


def written_by_pytorch(statements: str) -> list[str]:
    """The file x.pt, which they write, unless there is no PyTorch. That is installed apart from the other peers."""
    python = os.environ.get("PEERS_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import torch"], check=False, capture_output=True).returncode != 0:
        return []
    subprocess.run([python, "-c", f"import numpy, torch\n{statements}"], check=True)
    return ["x.pt"]


def formats() -> None:
    """The same float16 tensors, as each format's own library writes them."""
    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
    arrays: dict[str, Any] = {f"t{index}": x.astype(np.float16) for index, x in enumerate(tensors(path))}
    np.savez("x.npz", **arrays)
    nu("gpu open x.npz | gpu save --force x.safetensors")
    saved = written_by_pytorch("torch.save({k: torch.from_numpy(x) for k, x in numpy.load('x.npz').items()}, 'x.pt')")
    writer = gguf.GGUFWriter("x.gguf", "llama")
    writer.add_token_list([f"token {index}" for index in range(49152)])
    for name, array in arrays.items():
        writer.add_tensor(name, array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    neighbour = "gpu open x.safetensors | gpu summary"
    for name in (*saved, "x.gguf"):
        job = f"gpu open {name} | gpu summary"
        assert nu(job) == nu(neighbour)
        ours, theirs = nu(f"race 21 {{ {job} }} {{ {neighbour} }}")
        compare(f"summaries of {len(arrays)} tensors in {name}", ours, "x.safetensors", theirs)


def huge_checkpoints() -> None:
    """They are larger than the machine's memory. Their data are holes in the file, so they take no room on the disk."""
    tensor_bytes = 2**29
    count = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 9 // 8 // tensor_bytes
    layers = f"[torch.empty({tensor_bytes // 2**16}, 2**15, dtype=torch.bfloat16) for _ in range({count})]"
    saved = written_by_pytorch(f"with torch.serialization.skip_data(): torch.save({layers}, 'x.pt')")
    writer, stored_as = gguf.GGUFWriter("x.gguf", "llama"), gguf.GGMLQuantizationType.Q8_0
    shape = gguf.quant_shape_to_byte_shape((2**14, 2**15), stored_as)
    for index in range(count):
        writer.add_tensor_info(f"t{index}", shape, np.dtype(np.uint8), math.prod(shape), stored_as)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    os.truncate("x.gguf", writer.ggml_pad(Path("x.gguf").stat().st_size, 32) + count * math.prod(shape))
    for name in (*saved, "x.gguf"):
        what = f"{name} of {Path(name).stat().st_size / 2**30:.0f} GiB"
        listing = f"[1] | gpu sum; let before = bytes-read; gpu open {name} | ignore; (bytes-read) - $before"
        state(f"listing {what}", f"{nu(listing) / 2**10:.0f} KiB read")
        norms, peak = nu(f"[(gpu open {name} | gpu summary | get norm) (peak)]")
        assert norms == [0] * count
        state("its summaries", f"{peak / 2**20:.0f} MiB at peak")
        os.remove(name)


def moments() -> None:
    data = RANDOM.standard_normal(2**26, dtype=np.float32)
    for dtype, array in (("float32", data), ("float64", RANDOM.standard_normal(2**25))):
        np.save("x.npy", array)
        job = "gpu open x.npy | gpu kurtosis"
        # SciPy's is not exact. The tests check the last bits of ours.
        assert math.isclose(nu(job), scipy.stats.kurtosis(array.astype(np.longdouble)), rel_tol=1e-7)
        what = f"kurtosis of a .npy of 256 MiB, {dtype}"
        against(what, job, "NumPy and SciPy", lambda: scipy.stats.kurtosis(np.load("x.npy")))
        beside("the same by kernels", f"{job} --device {default_device()}", "the fold", job, "null")
    logits = data[: 2**25].reshape(4096, 8192)
    np.save("x.npy", logits)
    setup, job = "let x = gpu open x.npy | gpu upload", "$x | gpu logsumexp --axis 1"
    expected = scipy.special.logsumexp(logits.astype(float), axis=1)
    np.testing.assert_allclose(nu(f"{setup}; {job} | gpu download"), expected, rtol=2**-22)
    what = "logsumexp of the rows of 4,096 × 8,192 float32"
    resident(what, setup, job, lambda: scipy.special.logsumexp(logits, axis=1), "SciPy")
    rows = data[: 2**22].reshape(-1, 16)
    np.save("x.npy", rows)
    job = "$x | gpu kurtosis --axis 1"
    np.testing.assert_allclose(
        nu(f"{setup}; {job} | gpu download"), scipy.stats.kurtosis(rows.astype(float), 1), 2**-22
    )
    resident("kurtosis of 2^18 rows of 16", setup, job, lambda: scipy.stats.kurtosis(rows, axis=1), "SciPy")


def matmul() -> None:
    matrix = RANDOM.standard_normal((512, 512))
    np.save("m.npy", matrix)
    setup = "let x = gpu open m.npy | gpu upload; let m = $x | gpu download | into matrix"
    corner = "($x | gpu matmul $x | gpu slice 0 0)"
    found, (ours, built_in) = nu(f"{setup}; [{corner} (race 3 {{ $x | gpu matmul $x }} {{ $m | matrix multiply $m }})]")
    assert found == float(sum(Fraction(a) * Fraction(b) for a, b in zip(matrix[0], matrix[:, 0], strict=True)))
    compare("float64 matrix product, 512 × 512", ours, "`matrix multiply`", built_in)
    resident("the same", "let x = gpu open m.npy | gpu upload", "$x | gpu matmul $x", lambda: matrix @ matrix)

    samples = RANDOM.standard_normal((30000, 64), dtype=np.float32)
    np.save("m.npy", samples)
    setup, job = "let x = gpu open m.npy | gpu upload", "$x | gpu covariance --sample"
    a, b = ([Fraction(float(value)) for value in samples[:, column]] for column in (0, 63))
    exact = (sum(x * y for x, y in zip(a, b, strict=True)) - sum(a) * sum(b) / Fraction(len(a))) / (len(a) - 1)
    assert nu(f"{setup}; {job} | gpu slice 0 63") == np.float32(float(exact))
    resident("covariance of 30,000 × 64 float32", setup, job, lambda: np.cov(samples, rowvar=False))


def resident(what: str, setup: str, job: str, theirs: Callable[[], object], peer: str = "NumPy") -> None:
    """As `against`, for data that are uploaded first."""
    turns = [(nu(f"{setup}; race 3 {{ {job} }}")[0], seconds(theirs)) for _ in range(5)]
    our_time, their_time = map(statistics.median, zip(*turns, strict=True))
    compare(what, our_time, peer, their_time)


def orders() -> None:
    """Order and running statistics of resident data."""
    data = RANDOM.standard_normal(2**24, dtype=np.float32)
    ordered, fractions = np.sort(data), [0.5, 0.95, 0.99]
    odd = {"sorted": ordered, "constant": np.full_like(data, 0.1), "two-valued": np.sign(data)}
    for name, array in {"x": data, **odd}.items():
        np.save(f"{name}.npy", array)
    setup = "let x = gpu open x.npy | gpu upload"
    jobs: list[tuple[str, str, Callable[[], object]]] = [
        ("three quantiles", f"gpu quantile {fractions}", lambda: np.quantile(data, fractions)),
        ("the top 10", "gpu arg-top 10", lambda: np.argpartition(data, -10)[-10:]),
        ("a histogram of 100 bins", "gpu histogram --bins 100", lambda: np.histogram(data, 100)),
        ("the cumulative sum", "gpu cumsum", lambda: np.cumsum(data)),
    ]
    quantiles, best, bins, sums = nu(
        f"{setup}; [{' '.join(f'($x | {job})' for _, job, _ in jobs[:3])} ($x | gpu cumsum | gpu slice -1)] | gpu download"
    )
    for found, fraction in zip(quantiles, fractions, strict=True):
        rank, weight = divmod(Fraction(str(fraction)) * (data.size - 1), 1)
        low, high = (Fraction(float(value)) for value in ordered[rank : rank + 2])
        assert found == np.float32(float(low + (high - low) * weight))
    assert list(data[best]) == list(ordered[:-11:-1]) and sums == np.float32(math.fsum(data))
    edges = [row["from"] for row in bins] + [bins[-1]["to"]]
    assert [row["count"] for row in bins] == list(np.histogram(data, np.array(edges, np.float32))[0])
    for what, job, theirs in jobs:
        resident(f"{what} of 2^24 float32", setup, f"$x | {job}", theirs)
        for name in odd:
            both = f"{setup}; let y = gpu open {name}.npy | gpu upload"
            beside(f"the same of {name} data", f"$y | {job}", "random data", f"$x | {job}", both)
    for command in ("sum", "variance", "max"):
        long, short = (f"$x | gpu {command} --window {length}" for length in (10000, 10))
        beside(f"{command} of windows of 10,000", long, "windows of 10", short, setup)
    beside("max of windows of 10", "$x | gpu max --window 10", "their sum", "$x | gpu sum --window 10", setup)


def rolling() -> None:
    """Windows of resident data."""
    data = RANDOM.standard_normal(4 * 10**6)
    np.save("x.npy", data)
    np.save("tenth.npy", data[: data.size // 10])
    setup, series = "let x = gpu open x.npy | gpu upload; let tenth = gpu open tenth.npy | gpu upload", pd.Series(data)
    for what, command, length in (("greatest", "max", 10), ("median", "median", 101)):
        job, theirs = f"gpu {command} --window {length} --pad", getattr(series.rolling(length), command)
        nu(f"{setup}; $x | {job} | gpu fill NaN | gpu save --force found.npy")
        np.testing.assert_array_equal(np.load("found.npy"), theirs())
        resident(f"the {what} of each {length} of 4 million float64", setup, f"$x | {job}", theirs, "pandas")
        beside("the same", f"$x | {job}", "a tenth of them", f"$tenth | {job}", setup)
    long, short = (f"$x | gpu median --window {length} --pad" for length in (10001, 101))
    beside("the median of each 10,001", long, "of each 101", short, setup)


def times() -> None:
    """Windows and buckets of the instants in a file."""

    def write_events(rows: int, mean_gap: int) -> pl.DataFrame:
        microseconds = 1_735_689_600 * 10**6 + RANDOM.integers(0, 2 * mean_gap * 10**6, rows).cumsum()
        instants = pl.Series(microseconds).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone("Europe/Berlin")
        frame = pl.DataFrame({"t": instants, "v": RANDOM.standard_normal(rows)})
        frame.write_parquet("x.parquet")
        frame.head(rows // 10).write_parquet("tenth.parquet")
        return frame

    def with_tenth(what: str, job: str, peer: str, theirs: Callable[[], object]) -> None:
        whole, tenth = (f"gpu open {name}.parquet | {job}" for name in ("x", "tenth"))
        against(what, whole, peer, theirs)
        beside("the same", whole, "a tenth of them", tenth, "null")

    def by_pandas() -> Any:
        return pd.read_parquet("x.parquet").rolling("5min", on="t").mean()

    write_events(4 * 10**6, 1)
    job = "gpu mean v --window 5min --on t"
    nu(f"gpu open x.parquet | {job} | gpu get v | gpu save --force found.npy")
    # The means of pandas are not exact.
    np.testing.assert_allclose(np.load("found.npy"), by_pandas()["v"], rtol=0, atol=1e-12)
    with_tenth("the mean of the last 5 minutes, over 4 million rows of Parquet", job, "pandas", by_pandas)

    write_events(10**7, 3)
    job, days = "gpu length --by t --every 1day", scan("x.parquet").select("t")
    forms = {
        "Polars, by date": days.group_by(pl.col("t").dt.date()).len().sort("t"),
        "Polars, by truncate": days.group_by(pl.col("t").dt.truncate("1d")).len().sort("t"),
        "Polars, by group_by_dynamic": days.group_by_dynamic("t", every="1d").agg(pl.len()),
    }
    fastest = min(forms, key=lambda name: seconds(forms[name].collect))
    assert nu(f"gpu open x.parquet | {job} | get length") == forms[fastest].collect()["len"].to_list()
    with_tenth("rows for each local day, over 10 million zoned instants", job, fastest, forms[fastest].collect)


def group_by_rows(rows: int) -> pl.DataFrame:
    """The data of the group-by task of db-benchmark, with 100 large groups and a small one for each 100 rows."""

    def ints(count: int) -> np.ndarray:
        return RANDOM.integers(1, count + 1, rows)

    def names(count: int, digits: int) -> pl.Series:
        return pl.Series([f"id{key:0{digits}}" for key in range(count + 1)]).gather(ints(count))

    texts = {"id1": names(100, 3), "id2": names(100, 3), "id3": names(rows // 100, 10)}
    numbers = {"id4": ints(100), "id5": ints(100), "id6": ints(rows // 100), "v1": ints(5), "v2": ints(15)}
    return pl.DataFrame({**texts, **numbers, "v3": RANDOM.uniform(0, 100, rows).round(6)})


def questions() -> Iterator[tuple[str, str, pl.LazyFrame, str]]:
    """The ten of that task: the keys, and the job in Nushell, Polars and SQL."""
    rows, (v1, v2, v3) = scan("x.parquet"), map(pl.col, ("v1", "v2", "v3"))

    def of_fields(keys: str, *fields: tuple[str, pl.Expr, str]) -> tuple[str, str, pl.LazyFrame, str]:
        record = ", ".join(f"f{place}: ({field[0]})" for place, field in enumerate(fields))
        frame = rows.group_by(keys.split()).agg(field[1].alias(f"f{place}") for place, field in enumerate(fields))
        query = f"select {', '.join([*keys.split(), *(field[2] for field in fields)])} from 'x.parquet' group by all"
        return keys, f"gpu agg --by [{keys}] --handle {{|g| {{{record}}} }}", frame, query

    def total(name: str) -> tuple[str, pl.Expr, str]:
        return f"$g.{name} | gpu sum", pl.col(name).sum(), f"sum({name})"

    def mean(name: str) -> tuple[str, pl.Expr, str]:
        return f"$g.{name} | gpu mean", pl.col(name).mean(), f"avg({name})"

    yield of_fields("id1", total("v1"))
    yield of_fields("id1 id2", total("v1"))
    yield of_fields("id3", total("v1"), mean("v3"))
    yield of_fields("id4", mean("v1"), mean("v2"), mean("v3"))
    yield of_fields("id6", total("v1"), total("v2"), total("v3"))
    spread = ("$g.v3 | gpu stddev --sample", v3.std(), "stddev(v3)")
    yield of_fields("id4 id5", ("$g.v3 | gpu median", v3.median(), "median(v3)"), spread)
    yield of_fields("id3", ("($g.v1 | gpu max) - ($g.v2 | gpu min)", v1.max() - v2.min(), "max(v1) - min(v2)"))
    yield (
        "id6",
        "gpu select id6 v3 | gpu top 2 v3 --by id6 --handle",
        rows.group_by("id6").agg(v3.top_k(2)).explode("v3"),
        "select id6, unnest(max(v3, 2)) from 'x.parquet' group by id6",
    )
    yield of_fields("id2 id4", ("($g.v1 | gpu correlation $g.v2) ** 2", pl.corr(v1, v2) ** 2, "corr(v1, v2) ** 2"))
    yield of_fields("id1 id2 id3 id4 id5 id6", total("v3"), ("$g | length", pl.len(), "count(*)"))


def db_benchmark() -> None:
    """The group-by task of db-benchmark, at 10 million rows."""
    group_by_rows(10**7).write_parquet("x.parquet")
    ratios = []
    for number, (keys, job, frame, query) in enumerate(questions(), 1):
        nu(f"gpu open x.parquet | {job} | gpu save --force answer.parquet")
        answers = (pl.read_parquet("answer.parquet"), frame.collect())
        ours, theirs = (answer.sort(answer.columns if number == 8 else keys.split()) for answer in answers)
        # Their sums are not exact. The tests check the last bits of ours.
        assert_frame_equal(ours, theirs, check_dtypes=False, rel_tol=1e-9, abs_tol=1e-15)
        del answers, ours, theirs
        what = f"question {number}, by {', '.join(keys.split())}"
        ratios.append(against_engines(what, f"gpu open x.parquet | {job}", frame.collect, query))
    mean = statistics.geometric_mean(ratios)
    state("the geometric mean of those ratios; the worst", f"{mean:.2f}; {max(ratios):.2f}")


def fields() -> None:
    """Many statistics from one pass, and the time that a closure takes to compile."""
    group_by_rows(10**7).write_parquet("x.parquet")
    asked = {"v1": ("sum", "mean", "max"), "v2": ("mean", "stddev", "min"), "v3": ("sum", "mean", "stddev", "max")}
    record = ", ".join(f"{name}_{job}: ($g.{name} | gpu {job})" for name, jobs in asked.items() for job in jobs)
    ten = f"gpu open x.parquet | gpu agg --by id4 {{|g| {{{record}}} }}"
    summary = "gpu open x.parquet | gpu summary v1 v2 v3 --by id4"
    first, summaries = nu(f"[({ten} | first) ({summary} | first 3)]")
    for row in summaries:
        assert all(first[f"{row['column']}_{job}"] == row[job] for job in asked[row["column"]] if job != "sum")
    beside("ten fields of three columns by 100 keys", ten, "their summary", summary, "null")

    terms = " + ".join(
        f"(if $r.v1 > {place} and $r.id1 != x {{ $r.v3 | math abs }} else {{ {place} }})" for place in range(10)
    )
    job = f"$x | gpu insert y {{|r| {terms} * 2 }}"
    setup = "let x = gpu open x.parquet"
    assert nu(f"{setup}; {job} | gpu take [0] | gpu download | get 0.y") == nu(
        f"{setup}; $x | gpu take [0] | gpu download | insert y {{|r| {terms} * 2 }} | get 0.y"
    )
    state("compiling a closure of 50 operators", f"{nu(f'{setup}; race 21 {{ {job} }}')[0] * 1e3:.1f} ms")


def write_blocks(name: str, count: int, block: Callable[[int], np.ndarray]) -> None:
    """A .npy of float32 that is never all in memory. Each block has 2^24 of them."""
    with open(name, "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (count * 2**24,)})
        for index in range(count):
            block(index).tofile(file)


def stream() -> None:
    block = RANDOM.integers(-(2**24), 2**24, 2**24)
    write_blocks("large.npy", 128, lambda index: np.ldexp(block.astype(np.float32), index % 4 - 24))
    job = "gpu open large.npy | gpu sum --out-dtype float64"
    total, peak, took = nu(f"let start = date now; [({job}) (peak) (((date now) - $start) / 1sec)]")
    assert total == float(Fraction(int(block.sum()) * 15 * 32, 2**24))
    state("exact sum of a .npy of 8 GiB", f"{took:.1f} s, {peak / 2**20:.0f} MiB at peak")
    os.remove("large.npy")


def difference() -> None:
    a, b = RANDOM.standard_normal((2, 2**24), dtype=np.float32)
    write_blocks("a.npy", 64, lambda index: a * np.float32(index))
    write_blocks("b.npy", 64, lambda _: b)
    job = "(gpu open a.npy) - (gpu open b.npy) | gpu abs | gpu max"
    largest, peak, took = nu(f"let start = date now; [({job}) (peak) (((date now) - $start) / 1sec)]")
    assert largest == max(np.abs(a * np.float32(index) - b).max() for index in range(64))
    state("largest difference of two .npy of 4 GiB", f"{took:.1f} s, {peak / 2**20:.0f} MiB at peak")
    job = "gpu open a.npy | gpu compare b.npy | [$in.count $in.max_abs]"
    (count, furthest), peak, took = nu(f"let start = date now; [({job}) (peak) (((date now) - $start) / 1sec)]")
    assert count == 2**30 and np.float32(furthest) == largest
    state("comparison of the same two", f"{took:.1f} s, {peak / 2**20:.0f} MiB at peak")


def comparison() -> None:
    """Two runs that differ by rounding, so that NumPy has no report to write."""
    for dtype in ("float32", "float64"):
        expected = RANDOM.standard_normal(2**27 // np.dtype(dtype).itemsize).astype(dtype)
        actual = expected * (1 + RANDOM.uniform(-4, 4, expected.size) * np.finfo(dtype).eps).astype(dtype)
        np.save("actual.npy", actual)
        np.save("expected.npy", expected)
        job, distances = "gpu open actual.npy | gpu compare expected.npy", np.abs(actual.astype(float) - expected)
        found = nu(f"{job} | [$in.mismatches $in.max_abs $in.max_rel $in.worst.0]")
        assert found == [
            np.count_nonzero(distances),
            distances.max(),
            (distances / abs(expected)).max(),
            distances.argmax(),
        ]
        against(
            f"comparison of two .npy of 128 MiB, {dtype}",
            f"{job} --rtol 1e-5 --check",
            "NumPy",
            lambda: np.testing.assert_allclose(np.load("actual.npy"), np.load("expected.npy"), rtol=1e-5),
        )


def main() -> None:
    print("\n### In the shell\n\n| job | ours | peer | theirs | our time over theirs |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=RELEASE) as folder:
        os.chdir(folder)
        on_tables = (tables, scans, amounts, nested_log, piped_csv, snappy, tpch, db_benchmark, fields, growth)
        on_arrays = (npy, moments, checkpoints, formats, huge_checkpoints, comparison, cliffs, plots, printing)
        for section in (pipes, latency, *on_arrays, *on_tables, orders, rolling, times, matmul, stream, difference):
            if section.__name__ in sys.argv[2:] or not sys.argv[2:]:
                section()


if __name__ == "__main__":
    main()
