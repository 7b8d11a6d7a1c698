"""How far apart two tokens stand, as each layer's attention sees it. No adapter changes this."""

import numpy as np
from numpy.typing import NDArray

from memkeel.models.base import Checkpoint
from memkeel.models.referee import base


def distances(checkpoint: Checkpoint, layer: int, name: str) -> NDArray[np.float32]:
    """The `query` or `key` of each distance from -LONGEST up, as heads x width x distances."""
    table = checkpoint.read("deberta.encoder.rel_embeddings.weight")
    table = table[len(table) // 2 - base.LONGEST :][: 2 * base.LONGEST]
    table = (table - table.mean(1, keepdims=True)) / np.sqrt(table.var(1, keepdims=True) + base.EPSILON)
    gain, shift = (checkpoint.read(f"deberta.encoder.LayerNorm.{part}") for part in ("weight", "bias"))
    weight, bias = (
        checkpoint.read(f"deberta.encoder.layer.{layer}.{base.LINEARS[name]}.{part}") for part in ("weight", "bias")
    )
    projected = (table * gain + shift) @ weight.T + bias
    return np.ascontiguousarray(projected.reshape(len(table), base.HEADS, -1).transpose(1, 2, 0), np.float32)
