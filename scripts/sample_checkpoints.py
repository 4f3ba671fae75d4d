"""Writes the PyTorch and GGUF files that the tests and the manual read, and beside them the values that they must give.

Run it from the project's folder, with a Python that has torch, gguf and numpy.
"""

import argparse
import collections
import os
import zipfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from gguf import GGMLQuantizationType as Type

SAMPLES = Path("tests/plugin/samples/checkpoints")
RANDOM = np.random.default_rng(0)
# Where the float16 scales lie in a block of each type that is read.
SCALES = {
    Type.Q4_0: [0],
    Type.Q4_1: [0, 2],
    Type.Q5_0: [0],
    Type.Q5_1: [0, 2],
    Type.Q8_0: [0],
    Type.Q2_K: [80, 82],
    Type.Q3_K: [108],
    Type.Q4_K: [0, 2],
    Type.Q5_K: [0, 2],
    Type.Q6_K: [208],
}
INTS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]


class Payload:
    """Loading it with Python's pickle would make a folder."""

    def __reduce__(self) -> tuple[Any, ...]:
        return os.mkdir, ("was-run",)


def named(value: Any, name: str = "") -> dict[str, Any]:
    """The tensors in nested dicts and lists, as NumPy arrays. Floats that NumPy lacks become float32."""
    if isinstance(value, torch.Tensor):
        tensor = value.detach().resolve_conj().resolve_neg()
        is_foreign = tensor.dtype in (torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2)
        return {name: (tensor.float() if is_foreign else tensor).numpy().copy()}
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list | tuple) else ()
    return {key: array for own, item in items for key, array in named(item, f"{name}.{own}".lstrip(".")).items()}


def tensors() -> dict[str, Any]:
    cube, numbers = torch.randn(3, 4, 5), torch.randn(2, 3, dtype=torch.complex64)
    marked = torch.randn(2)
    marked.note = "an attribute"
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(4, 3)).square().sum().backward()
    optimizer.step()
    return {
        "types": {name: torch.randint(0, 100, (2, 3)).to(getattr(torch, name)) for name in INTS}
        | {name: (numbers if "complex" in name else cube[0]).to(getattr(torch, name)) for name in FLOATS},
        "views": {
            "turned": cube.permute(2, 0, 1),
            "tail": cube[1:, 2:],
            "stepped": cube[:, ::2, 1::3],
            "repeated": cube[2, :, :1].expand(3, 4, 6),
            "overlapping": cube.flatten().unfold(0, 7, 2),
            "diagonal": cube[1].diagonal(),
            "scalar": cube[2, 3, 4],
            "empty": cube[:, 4:],
            "conjugate": numbers.conj(),
            "negated": torch.randn(3, dtype=torch.complex64).conj().imag,
        },
        "wrapped": [torch.nn.Parameter(torch.randn(2)), (marked, collections.defaultdict(list, {7: cube}))],
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "plain": {"epoch": 3, "loss": 0.5, "note": "text", "seed": 2**70, "raw": b"\x00\xff", "none": None},
    }


def repack(source: Path, target: Path, changes: dict[str, bytes]) -> None:
    """The same records, but for some, and deflated as an archiver would leave them."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(
                zipfile.ZipInfo(name), changes.get(name.split("/", 1)[1], old.read(name)), zipfile.ZIP_DEFLATED
            )


def pytorch() -> None:
    everything = tensors()
    torch.save(everything, SAMPLES / "tensors.pt")
    torch.save(everything, SAMPLES / "protocol-5.pt", pickle_protocol=5)
    repack(SAMPLES / "tensors.pt", SAMPLES / "deflated.pt", {})
    np.savez_compressed(SAMPLES / "tensors.npz", **named(everything))

    lone = torch.arange(6.0).reshape(2, 3)
    torch.save(lone, SAMPLES / "lone.pt")
    torch.save(lone, SAMPLES / "old.pt", _use_new_zipfile_serialization=False)
    swapped = {"byteorder": b"big", "data/0": lone.numpy().astype(">f4").tobytes()}
    repack(SAMPLES / "lone.pt", SAMPLES / "big-endian.pt", swapped)
    assert torch.equal(torch.load(SAMPLES / "big-endian.pt"), lone)

    torch.save(torch.nn.Linear(2, 2), SAMPLES / "module.pt")
    others = {"arguments": argparse.Namespace(rate=0.1), "payload": Payload(), "sparse": lone.to_sparse()}
    torch.save({"w": lone, "scales": lone.to(torch.float8_e5m2fnuz), **others}, SAMPLES / "objects.pt")


def write_gguf(path: Path, arrays: dict[str, tuple[Any, Type | None]], alignment: int = 32) -> None:
    writer = gguf.GGUFWriter(path, "sample")
    writer.add_custom_alignment(alignment)
    writer.add_token_list(["one", "", "три"])
    writer.add_array("nested", [[1, 2], [3]])
    writer.add_float64("rate", 0.1)
    for name, (array, stored_as) in arrays.items():
        writer.add_tensor(name, array, raw_dtype=stored_as)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def random_blocks(stored_as: Type) -> Any:
    """Two rows of 512 elements, from any bytes but those that would make a scale infinite or NaN."""
    length, size = gguf.GGML_QUANT_SIZES[stored_as]
    blocks = RANDOM.integers(0, 256, (1024 // length, size), dtype=np.uint8)
    for place in SCALES.get(stored_as, []):
        blocks[blocks[:, place + 1] & 0x7C == 0x7C, place + 1] &= 0x83
    return blocks.reshape(2, -1)


def quantised() -> None:
    arrays: dict[str, tuple[Any, Type | None]] = {own.name.lower(): (random_blocks(own), own) for own in SCALES}
    arrays["long"] = (np.tile(arrays["q3_k"][0], (20, 1, 1)), Type.Q3_K)
    arrays["bfloat16"] = (gguf.quantize(RANDOM.standard_normal((2, 3), np.float32), Type.BF16), Type.BF16)
    for name in ("float16", "float32", "float64", "int8", "int16", "int32", "int64"):
        arrays[name] = ((RANDOM.standard_normal((2, 1, 3)) * 30).astype(name), None)
    values: dict[str, Any] = {
        name: array if own is None else gguf.dequantize(array, own) for name, (array, own) in arrays.items()
    }
    np.savez_compressed(SAMPLES / "blocks.npz", **values)
    write_gguf(SAMPLES / "blocks.gguf", arrays | {"iq4_nl": (random_blocks(Type.IQ4_NL), Type.IQ4_NL)}, alignment=64)


def example() -> None:
    """A tiny model with one outlier, and the same quantised."""
    layers = {name: torch.randn(8, 64) / 8 for name in ("embed.weight", "attention.weight", "mlp.weight")}
    layers["mlp.weight"][3, 5] = 4.0
    torch.save(layers, "examples/model.pt")
    blocks = {name: gguf.quantize(layer.numpy(), Type.Q4_0) for name, layer in layers.items()}
    write_gguf(Path("examples/model-q4_0.gguf"), {name: (own, Type.Q4_0) for name, own in blocks.items()})


if __name__ == "__main__":
    torch.manual_seed(0)
    SAMPLES.mkdir(exist_ok=True)
    pytorch()
    quantised()
    example()
