"""Turn a shipped model back into a checkpoint, from which training can resume.

python -m training.unpack statement|warrant|preference|referee CHECKPOINT
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import torch

from memkeel.models.assemble import WEIGHTS
from training.referee_network import GAIN
from training.statement_model import StatementHead
from training.warrant_model import WarrantHead


def _head(name: str) -> dict[str, torch.Tensor]:
    """The exporter drops the names of weights that it transposes, and folds `sharpness` into two constants."""
    graph = onnx.load(WEIGHTS / f"{name}_head.onnx").graph
    stored = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    layers = {
        node.input[1]: node.name.split("/")[1]
        for node in graph.node
        if node.op_type == "MatMul" and node.input[1] in stored
    }
    found = stored | {f"{layer}.weight": stored[key].T for key, layer in layers.items()}
    if name == "statement":
        return {key: found[key] for key in StatementHead().state_dict()}
    found["sharpness"] = torch.stack([value for value in stored.values() if not value.ndim]) / torch.tensor([10, 6])
    return {key: found[key] for key in WarrantHead().state_dict()}


def unpack(name: str, checkpoint: Path) -> None:
    if name == "referee":
        with np.load(WEIGHTS / "referee.npz") as stored:
            gains = {key: GAIN if key.endswith(".b") else 1 for key in stored if not key.endswith(".evening")}
            torch.save({key: torch.tensor(stored[key]).float() / gain for key, gain in gains.items()}, checkpoint)
        return
    state = {f"head.{key}": value for key, value in _head(name).items()}
    for part, path in (("encoder", WEIGHTS / f"{name}.npz"), ("layers", WEIGHTS / f"{name}_layers.npz")):
        if path.exists():
            with np.load(path) as stored:
                state |= {f"{part}.{key}": torch.tensor(value).float() for key, value in stored.items()}
    torch.save(state, checkpoint)


if __name__ == "__main__":
    unpack(sys.argv[1], Path(sys.argv[2]))
