"""The pretrained encoder that every adapter starts from: where it comes from, and how it reads text."""

import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class File(NamedTuple):
    size: int
    sha256: str


class Pretrained(NamedTuple):
    name: str  # of its folder in the cache
    title: str
    repository: str
    revision: str
    files: dict[str, File]


REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
WEIGHTS_FILE = "model.safetensors"
VOCABULARY_FILE = "sentencepiece.bpe.model"
FILES = {
    VOCABULARY_FILE: File(5_069_051, "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865"),
    WEIGHTS_FILE: File(470_641_600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"),
}
PRETRAINED = Pretrained("base", "language model", REPOSITORY, REVISION, FILES)
WORD_TABLE = "embeddings.word_embeddings.weight"

WIDTH, HEADS, LAYERS = 384, 12, 12
FROZEN_LAYERS = 4  # adapters start above these
LINEARS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "up": "intermediate.dense",
    "down": "output.dense",
}
NORMS = {"mix_norm": "attention.output.LayerNorm", "down_norm": "output.LayerNorm"}

_START, _SEPARATOR, _UNKNOWN = 0, 2, 3
_CONTEXT_TOKENS, _TEXT_TOKENS = 40, 110
_NUMBER_TYPES = {"F32": "<f4", "F16": "<f2"}


class Tokenizer:
    """SentencePiece, which holds this vocabulary in a fifth of the memory that `tokenizers` needs."""

    def __init__(self, vocabulary: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        # From bytes: the library cannot open a non-ASCII path on Windows.
        self._pieces = SentencePieceProcessor(model_proto=vocabulary.read_bytes())

    def ids(self, text: str) -> list[int]:
        return [piece + 1 if piece else _UNKNOWN for piece in self._pieces.encode(text)]

    def starts(self, text: str) -> list[int]:
        """Where in a plain text each of the tokens that `encode` keeps begins."""
        found, position = [], 0
        for piece in self._pieces.encode(text, out_type=str)[:_TEXT_TOKENS]:
            letters = piece.lstrip("▁")
            start = text.find(letters, position, position + len(letters) + 4)
            found.append(max(start, position))
            position = start + len(letters) if start >= 0 else position
        return found

    def encode(self, context: str, text: str) -> tuple[list[int], int]:
        """The ids of context and text together, and the position at which the text starts."""
        above = [_START, *self.ids(context)[-_CONTEXT_TOKENS:], _SEPARATOR] if context else [_START]
        return [*above, *self.ids(text)[:_TEXT_TOKENS], _SEPARATOR], len(above)


class Checkpoint:
    """Reads a safetensors file piece by piece, as float32. Mapping it would add 450 MB to our footprint."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            size = int.from_bytes(file.read(8), "little")
            self._index = json.loads(file.read(min(size, 2**20)))
        self._start = 8 + size

    def rows(self, name: str) -> int:
        return int(self._index[name]["shape"][0])

    def read(self, name: str, first: int = 0, count: int | None = None) -> NDArray[np.float32]:
        rows, *rest = self._index[name]["shape"]
        row_size = math.prod(rest)
        count = min(count or rows, rows - first)
        stored = np.dtype(_NUMBER_TYPES[self._index[name]["dtype"]])
        offset = self._start + self._index[name]["data_offsets"][0] + stored.itemsize * first * row_size
        values = np.fromfile(self._path, stored, count * row_size, offset=offset)
        return values.astype(np.float32, copy=False).reshape(count, *rest)
