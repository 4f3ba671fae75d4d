"""Rewrites the tables at the end of a page: hard_inputs.py PLUGIN PAGE."""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

HEADER = "| input | reduction | `gpu` | `math` | `matrix` | NumPy |\n|---|---|---|---|---|---|\n"
INF = float("inf")
# Our command, `math`'s, `matrix`'s if it has one, and NumPy's function.
REDUCTIONS: dict[str, tuple[str, str | None, Callable[[Any], Any]]] = {
    "sum": ("sum", "sum", np.sum),
    "mean": ("avg", "mean", np.mean),
    "max": ("max", "max", np.max),
    "variance": ("variance", None, np.var),
    "stddev": ("stddev", None, np.std),
    "product": ("product", None, np.prod),
}
INPUTS: list[tuple[str, list[float]]] = [
    ("sum", [0.1, 0.2, 0.3]),
    ("sum", [1e16, 1.0, -1e16, 1.0]),
    ("sum", [1.5e308, 1.5e308, -1.5e308]),
    ("sum", [9223372036854775807, 5, -10]),
    ("mean", [1.5e308, 1.5e308]),
    ("max", [1.0, INF]),
    ("variance", [1700000000.1, 1700000000.2, 1700000000.3]),
    ("stddev", [0.1, 0.1, 0.1]),
    ("stddev", [-1e300, 1e300]),
    ("product", [1e300, 1e300, 1e-300, 1e-300]),
]

RUNNING_HEADER = "| input | last result of | `gpu` | NumPy | pandas |\n|---|---|---|---|---|\n"
# Our command, and the same in NumPy and in pandas.
RUNNING: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "cumsum": (np.cumsum, lambda series: series.cumsum()),
    "variance --window 3": (
        lambda array: sliding_window_view(array, 3).var(axis=1),
        lambda series: series.rolling(3).var(ddof=0),
    ),
}
RUNNING_INPUTS: list[tuple[str, list[float]]] = [
    ("cumsum", [1e16, 1.0, 1.0, -1e16]),
    ("cumsum", [1.5e308, 1.5e308, -1.5e308]),
    ("variance --window 3", [1e12, 0.1, 0.1, 0.1]),
    ("variance --window 3", [1e9, 1700000000.1, 1700000000.2, 1700000000.3]),
]


def in_nushell(plugin: str, pipeline: str) -> str:
    script = f"{pipeline} | [$in] | to nuon"
    command = [os.environ["NU"], "--no-config-file", "--plugins", json.dumps([plugin]), "--commands", script]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    text = result.stdout.strip().strip("[]")
    return "an error" if result.returncode != 0 else text if text.lstrip("-").isdigit() else repr(float(text))


def as_list(values: list[float]) -> str:
    return "[" + " ".join(repr(value).replace("e+", "e") for value in values) + "]"


def row(plugin: str, name: str, values: list[float]) -> str:
    math, matrix, numpy = REDUCTIONS[name]
    listed = as_list(values)
    answers = [
        in_nushell(plugin, f"{listed} | gpu {name}"),
        in_nushell(plugin, f"{listed} | math {math}"),
        in_nushell(plugin, f"[{listed}] | into matrix | matrix {matrix}") if matrix else "-",
        repr(numpy(np.array(values)).item()),
    ]
    return f"| `{listed}` | {name} | {' | '.join(answers)} |\n"


def running_row(plugin: str, command: str, values: list[float]) -> str:
    numpy, pandas = RUNNING[command]
    answers = [
        in_nushell(plugin, f"{as_list(values)} | gpu {command} | last"),
        repr(float(numpy(np.array(values))[-1])),
        repr(float(pandas(pd.Series(values)).iloc[-1])),
    ]
    return f"| `{as_list(values)}` | `{command}` | {' | '.join(answers)} |\n"


def main() -> None:
    warnings.simplefilter("ignore", RuntimeWarning)
    plugin, page = sys.argv[1], Path(sys.argv[2])
    prose = page.read_text().partition(HEADER)[0]
    reductions = "".join(row(plugin, name, values) for name, values in INPUTS)
    running = "".join(running_row(plugin, command, values) for command, values in RUNNING_INPUTS)
    page.write_text(f"{prose}{HEADER}{reductions}\n{RUNNING_HEADER}{running}")


if __name__ == "__main__":
    main()
