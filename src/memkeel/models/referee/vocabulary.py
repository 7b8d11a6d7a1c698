"""Turn `tokenizer.json` into a SentencePiece model, which holds it in a fraction of the memory that `tokenizers` needs.

SentencePiece's own writer loads only beside the protobuf release that generated it, so the few fields are written here.
Their numbers are those of sentencepiece_model.proto.
"""

import base64
import json
import struct
from pathlib import Path

_PIECE, _NORMALISER = 1, 3  # fields of the model
_TEXT, _CHARACTER_MAP = 1, 2  # of a piece, and of the normaliser
_SCORE_AND_KIND = struct.Struct("<BfBB")
_SCORE_TAG, _KIND_TAG = 2 << 3 | 5, 3 << 3
_NORMAL, _UNKNOWN, _CONTROL = 1, 2, 3


def converted(path: Path) -> bytes:
    original = json.loads(path.read_bytes())
    fields = []
    for number, (piece, score) in enumerate(original["model"]["vocab"]):
        # A control piece is never read from text, so "[SEP]" in a statement stays five characters.
        kind = _UNKNOWN if number == original["model"]["unk_id"] else _NORMAL if score else _CONTROL
        rest = _SCORE_AND_KIND.pack(_SCORE_TAG, score, _KIND_TAG, kind)
        fields.append(_field(_PIECE, _field(_TEXT, piece.encode()) + rest))
    steps = {step["type"]: step for step in original["normalizer"]["normalizers"]}
    character_map = base64.b64decode(steps["Precompiled"]["precompiled_charsmap"])
    return b"".join([*fields, _field(_NORMALISER, _field(_CHARACTER_MAP, character_map))])


def _field(number: int, content: bytes) -> bytes:
    head, size = bytearray([number << 3 | 2]), len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content
