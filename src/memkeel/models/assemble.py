"""Build a runnable encoder in the user's cache from the downloaded base and a shipped adapter.

The wheel holds a graph without weights. Here the adapter is merged into the base, quantised, and written as the
file that the graph reads its weights from.
"""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memkeel.home import model_cache
from memkeel.models import base
from memkeel.models.building import Writer, build_missing
from memkeel.models.packing import GRAPH_FILE, merged, quantised, write_graph, write_word_table

WEIGHTS = Path(__file__).parent / "weights"


def prepared(adapter: str, source: Path | None) -> tuple[Path, Path]:
    """The folders of the word table and of this adapter's encoder. Builds whichever is missing."""
    shipped = WEIGHTS / f"{adapter}.npz"
    version = hashlib.sha256(shipped.read_bytes() + (WEIGHTS / GRAPH_FILE).read_bytes()).hexdigest()[:12]
    words, encoder = model_cache() / f"words-{base.REVISION[:12]}", model_cache() / f"{adapter}-{version}"
    writers: dict[Path, Writer] = {words: _write_words, encoder: partial(_write_encoder, shipped)}
    build_missing("encoder", base.PRETRAINED, source, model_cache() / "assemble.lock", writers)
    return words, encoder


def tensors(checkpoint: base.Checkpoint, adapter: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every weight of the graph, in the order of the file."""
    positions, types = (checkpoint.read(f"embeddings.{name}_embeddings.weight") for name in ("position", "token_type"))
    yield "positions", positions + types[0]
    yield "context_mark", adapter["context_mark"].astype(np.float32)
    for part in ("weight", "bias"):
        yield f"norm.{part}", checkpoint.read(f"embeddings.LayerNorm.{part}")
    for layer in range(base.LAYERS):
        for name, original in (base.LINEARS | base.NORMS).items():
            own = f"layers.{layer}.{name}"
            weight, bias = merged(checkpoint, f"encoder.layer.{layer}.{original}", adapter, own)
            if name in base.LINEARS:
                rows, scales = quantised(weight)
                yield f"{own}.scale", scales
                weight = rows.T
            yield f"{own}.weight", weight
            yield f"{own}.bias", bias


def _write_words(origin: Path, folder: Path) -> None:
    shutil.copyfile(origin / base.VOCABULARY_FILE, folder / base.VOCABULARY_FILE)
    write_word_table(base.Checkpoint(origin / base.WEIGHTS_FILE), base.WORD_TABLE, folder)


def _write_encoder(adapter: Path, origin: Path, folder: Path) -> None:
    with np.load(adapter) as trained:
        write_graph(WEIGHTS / GRAPH_FILE, tensors(base.Checkpoint(origin / base.WEIGHTS_FILE), trained), folder)
