"""The form in which a model's weights lie in the user's cache."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memkeel.models.base import Checkpoint

GRAPH_FILE, TENSORS_FILE = "encoder.onnx", "encoder.bin"
ALIGNMENT = 64

_WEIGHT_RANGE = 63  # seven bits: with eight, integer products saturate on processors without VNNI
_ROWS_AT_ONCE = 8192


class WordTable:
    def __init__(self, folder: Path, width: int) -> None:
        self._scales = np.fromfile(folder / "scales.bin", np.float32)
        self._table = np.memmap(folder / "words.bin", np.int8, "r", shape=(len(self._scales), width))

    def vectors(self, ids: list[int] | NDArray[np.intp]) -> NDArray[np.float32]:
        return np.asarray(self._table[ids] * self._scales[ids][:, None], np.float32)


def merged(checkpoint: Checkpoint, original: str, adapter: Mapping[str, Any], own: str) -> list[NDArray[np.float32]]:
    """A layer's weight and bias, with what the adapter has learnt for it."""
    weight, bias = (
        adapter[f"{own}.{part}"].astype(np.float32)
        if f"{own}.{part}" in adapter
        else checkpoint.read(f"{original}.{part}")
        for part in ("weight", "bias")
    )
    if f"{own}.a" in adapter:
        weight += adapter[f"{own}.b"].astype(np.float32) @ adapter[f"{own}.a"].astype(np.float32)
    return [weight, bias]


def quantised(rows: NDArray[np.float32], limit: int = _WEIGHT_RANGE) -> tuple[NDArray[Any], NDArray[np.float32]]:
    scales = np.maximum(np.abs(rows).max(1), 1e-8) / np.float32(limit)
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


def write_word_table(checkpoint: Checkpoint, name: str, folder: Path) -> None:
    from rich.console import Console
    from rich.progress import track

    starts, console = range(0, checkpoint.rows(name), _ROWS_AT_ONCE), Console(stderr=True)
    with (folder / "words.bin").open("wb") as words, (folder / "scales.bin").open("wb") as scales:
        for first in track(
            starts, "Preparing the model", console=console, transient=True, disable=not console.is_terminal
        ):
            rows, row_scales = quantised(checkpoint.read(name, first, _ROWS_AT_ONCE), 127)
            words.write(rows.tobytes())
            scales.write(row_scales.tobytes())


def write_graph(graph: Path, tensors: Iterable[tuple[str, NDArray[Any]]], folder: Path) -> None:
    shutil.copyfile(graph, folder / GRAPH_FILE)
    with (folder / TENSORS_FILE).open("wb") as file:
        for _, tensor in tensors:
            file.write(tensor.tobytes() + bytes(-tensor.nbytes % ALIGNMENT))
