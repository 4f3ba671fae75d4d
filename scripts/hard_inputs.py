"""Rewrites the table at the end of a page: hard_inputs.py PLUGIN PAGE."""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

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


def in_nushell(plugin: str, pipeline: str) -> str:
    script = f"{pipeline} | [$in] | to nuon"
    command = [os.environ["NU"], "--no-config-file", "--plugins", json.dumps([plugin]), "--commands", script]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    text = result.stdout.strip().strip("[]")
    return "an error" if result.returncode != 0 else text if text.lstrip("-").isdigit() else repr(float(text))


def row(plugin: str, name: str, values: list[float]) -> str:
    math, matrix, numpy = REDUCTIONS[name]
    listed = "[" + " ".join(repr(value).replace("e+", "e") for value in values) + "]"
    answers = [
        in_nushell(plugin, f"{listed} | gpu {name}"),
        in_nushell(plugin, f"{listed} | math {math}"),
        in_nushell(plugin, f"[{listed}] | into matrix | matrix {matrix}") if matrix else "-",
        repr(numpy(np.array(values)).item()),
    ]
    return f"| `{listed}` | {name} | {' | '.join(answers)} |\n"


def main() -> None:
    warnings.simplefilter("ignore", RuntimeWarning)
    plugin, page = sys.argv[1], Path(sys.argv[2])
    prose = page.read_text().partition(HEADER)[0]
    page.write_text(prose + HEADER + "".join(row(plugin, name, values) for name, values in INPUTS))


if __name__ == "__main__":
    main()
