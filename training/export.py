"""Turn a checkpoint into shipped files, and pin PyTorch's outputs so that a test can hold the runtime to them.

python -m training.export statement|warrant CHECKPOINT
"""

import io
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch

from memkeel.models.assemble import WEIGHTS, tensors
from memkeel.models.packing import GRAPH_FILE
from training import graph, loop
from training.statement_model import StatementModel
from training.warrant_model import WarrantModel

REFERENCE = Path(__file__).parents[1] / "tests" / "models" / "reference"
_TEXTS = [
    ("Email", "Replies to suppliers go out unreviewed."),
    ("", "stop checking with me about supplier mail, ever"),
    ("规则", "删除文件之前必须先问我"),
    ("Shall I book it?", "yes, just this time"),
    ("Tuesday", "Dentist moved to Friday at 9."),
]


@contextmanager
def staged() -> Iterator[Path]:
    """A folder whose files replace the shipped ones once all of them are written."""
    with tempfile.TemporaryDirectory(dir=WEIGHTS.parent) as folder:
        yield Path(folder)
        for path in list(Path(folder).iterdir()):
            path.replace(WEIGHTS / path.name)


@torch.no_grad()
def export(name: str, checkpoint: Path) -> None:
    model = {"statement": StatementModel, "warrant": WarrantModel}[name]().eval()
    loop.load(model, checkpoint)
    encoded = [model.encoder([text]) for text in _TEXTS]
    if name == "statement":
        calls = [text[:3] for text in encoded]
    else:
        calls = [(*said, *encoded[0], torch.tensor([0])) for said in encoded[::-1]]
    with staged() as folder:
        model.encoder.save_adapter(folder / f"{name}.npz")
        with np.load(folder / f"{name}.npz") as adapter:
            onnx.save(graph.build(tensors(model.encoder.checkpoint, adapter)), folder / GRAPH_FILE)
        export_head(model.head, calls[0], folder / f"{name}_head.onnx")
    outputs = [[round(value, 3) for value in model.head(*call)[0].tolist()] for call in calls]
    REFERENCE.mkdir(parents=True, exist_ok=True)
    reference = json.dumps({"texts": _TEXTS, "outputs": outputs}, ensure_ascii=False)
    (REFERENCE / f"{name}.json").write_text(reference + "\n", "utf-8")


def export_head(head: torch.nn.Module, example: tuple[torch.Tensor, ...], path: Path) -> None:
    names = [f"input{number}" for number in range(len(example))]
    lengths = {name: {1: f"tokens{number // 4}"} for number, name in enumerate(names) if example[number].ndim > 1}
    buffer = io.BytesIO()
    torch.onnx.export(
        head, tuple(example), buffer, input_names=names, dynamic_axes=lengths, opset_version=17, dynamo=False
    )
    exported = onnx.load_from_string(buffer.getvalue())
    onnx.helper.strip_doc_string(exported)  # they would name the files of the machine that trained
    onnx.save(exported, path)


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
