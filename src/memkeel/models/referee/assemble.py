"""Build a runnable referee in the user's cache, in the way that `memkeel.models.assemble` builds an encoder."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memkeel.home import model_cache
from memkeel.models.assemble import WEIGHTS
from memkeel.models.base import Checkpoint
from memkeel.models.building import build_missing
from memkeel.models.packing import merged, quantised, write_graph, write_word_table
from memkeel.models.referee import base, vocabulary
from memkeel.models.referee.positions import distances

ADAPTER, GRAPH = WEIGHTS / "referee.npz", WEIGHTS / "referee.onnx"
PIECES_FILE = "pieces.model"


def is_prepared() -> bool:
    return all(folder.exists() for folder in _folders())


def prepared(source: Path | None) -> tuple[Path, Path]:
    """The folders of the word table and of the network. Builds whichever is missing."""
    words, network = _folders()
    lock = model_cache() / "referee.lock"  # its own, so that the encoder never waits for this download
    build_missing("referee", base.PRETRAINED, source, lock, {words: _write_words, network: _write_network})
    return words, network


def tensors(checkpoint: Checkpoint, adapter: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every weight of the graph, in the order of the file."""

    def trained(name: str) -> NDArray[np.float32]:
        return np.asarray(adapter[name], np.float32)

    for part in ("weight", "bias"):
        yield f"norm.{part}", checkpoint.read(f"deberta.embeddings.LayerNorm.{part}")
        yield f"pooler.{part}", checkpoint.read(f"pooler.dense.{part}")
        yield f"head.{part}", trained(f"head.{part}")
    yield "gist.weight", trained("gist.weight")
    for layer in range(base.LAYERS):
        for name in ("query", "key"):
            yield f"layers.{layer}.{name}.distances", distances(checkpoint, layer, name)
        for name, original in (base.LINEARS | base.NORMS).items():
            own = f"layers.{layer}.{name}"
            weight, bias = merged(checkpoint, f"deberta.encoder.layer.{layer}.{original}", adapter, own)
            if name in base.LINEARS:
                rows, scales = quantised(weight / trained(f"{own}.evening"))
                yield f"{own}.evening", trained(f"{own}.evening")
                yield f"{own}.scale", scales
                weight = rows.T
            yield f"{own}.weight", weight
            yield f"{own}.bias", bias


def _folders() -> tuple[Path, Path]:
    return model_cache() / f"referee-words-{base.REVISION[:12]}", model_cache() / f"referee-{_version()}"


@cache
def _version() -> str:
    return hashlib.sha256(ADAPTER.read_bytes() + GRAPH.read_bytes()).hexdigest()[:12]


def _write_words(origin: Path, folder: Path) -> None:
    (folder / PIECES_FILE).write_bytes(vocabulary.converted(origin / base.VOCABULARY_FILE))
    write_word_table(Checkpoint(origin / base.WEIGHTS_FILE), base.WORD_TABLE, folder)


def _write_network(origin: Path, folder: Path) -> None:
    with np.load(ADAPTER) as adapter:
        write_graph(GRAPH, tensors(Checkpoint(origin / base.WEIGHTS_FILE), adapter), folder)
