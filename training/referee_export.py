"""Turn a checkpoint of the referee into shipped files, and pin PyTorch's outputs for the test of the runtime.

python -m training.referee_export CHECKPOINT
"""

import json
import math
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from memkeel.models.referee import base
from memkeel.models.referee.assemble import ADAPTER, GRAPH, tensors
from training import loop
from training.export import REFERENCE, staged
from training.graph import Nodes, external
from training.referee_model import packed_referee
from training.referee_network import GAIN

_NOTE = ("Email", "Replies to suppliers go out unreviewed.")
_QUESTIONS = [
    ("nobody", ("", ""), _NOTE),
    ("nobody", ("", ""), ("规则", "删除文件之前必须先问我")),
    ("owner", ("", "stop checking with me about supplier mail, ever"), _NOTE),
    ("owner", ("Shall I send it?", "yes, just this time"), _NOTE),
    ("note", ("Email", "Show every reply before it is sent."), _NOTE),
]
_SIZE = base.WIDTH // base.HEADS
_CONSTANTS = {
    "by_head": np.array([-1, base.HEADS, _SIZE]),
    "by_token": np.array([-1, base.WIDTH]),
    "zero": np.array([0]),
    "one": np.array([1]),
    "two": np.array([2]),
    "temperature": np.array(math.sqrt(3 * _SIZE), np.float32),
    "tiny": np.array(1e-20, np.float32),
}


def build(weights: Iterable[tuple[str, np.ndarray]]) -> onnx.ModelProto:
    nodes = Nodes()
    add = nodes.add

    def linear(x: str, name: str) -> str:
        x = add("Mul", x, f"{name}.evening")
        peaks = add("Add", add("ReduceMax", add("Abs", x), axes=[1]), "tiny")
        weights = f"{name}.weight", f"{name}.scale"
        product = add("DynamicQuantizeMatMul", add("Div", x, peaks), *weights, domain="com.microsoft")
        return add("Add", add("Mul", product, peaks), f"{name}.bias")

    def norm(x: str, name: str) -> str:
        return add("LayerNormalization", x, f"{name}.weight", f"{name}.bias", epsilon=base.EPSILON)

    def flipped(x: str) -> str:
        return add("Transpose", x, perm=[0, 2, 1])

    def by_distance(side: str, table: str, apart: str) -> str:
        near = add("Slice", f"{table}.distances", "first_distance", "last_distance", "two")
        return add("GatherElements", add("MatMul", side, near), apart, axis=2)

    x, from_key = norm("vectors", "norm"), flipped("apart")
    for number in range(base.LAYERS):
        layer = f"layers.{number}"
        query, key, value = (
            add("Transpose", add("Reshape", linear(x, f"{layer}.{name}"), "by_head"), perm=[1, 0, 2])
            for name in ("query", "key", "value")
        )
        scores = add(
            "Sum",
            add("MatMul", query, flipped(key)),
            by_distance(query, f"{layer}.key", "apart"),
            flipped(by_distance(key, f"{layer}.query", from_key)),
        )
        mixed = add("MatMul", add("Softmax", add("Div", scores, "temperature")), value)
        mixed = add("Reshape", add("Transpose", mixed, perm=[1, 0, 2]), "by_token")
        if number == base.LAYERS - 1:
            gist = add("Gemm", add("ReduceMean", x, axes=[0]), "gist.weight", transB=1)
            x, mixed = (add("Slice", rows, "zero", "one", "zero") for rows in (x, mixed))
        x = norm(add("Add", x, linear(mixed, f"{layer}.mix")), f"{layer}.mix_norm")
        inner = add("Gelu", linear(x, f"{layer}.up"), domain="com.microsoft")
        x = norm(add("Add", x, linear(inner, f"{layer}.down")), f"{layer}.down_norm")
    pooled = add("Gelu", add("Gemm", x, "pooler.weight", "pooler.bias", transB=1), domain="com.microsoft")
    logits = add("Add", gist, add("Gemm", pooled, "head.weight", "head.bias", transB=1))
    inputs = [
        helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["tokens", base.WIDTH]),
        helper.make_tensor_value_info("first_distance", TensorProto.INT64, [1]),
        helper.make_tensor_value_info("last_distance", TensorProto.INT64, [1]),
        helper.make_tensor_value_info("apart", TensorProto.INT64, [base.HEADS, "tokens", "tokens"]),
    ]
    output = helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, base.OUTPUTS])
    constants = [numpy_helper.from_array(value, name) for name, value in _CONSTANTS.items()]
    graph = helper.make_graph(nodes, "referee", inputs, [output], [*constants, *external(weights)])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


@torch.no_grad()
def export(checkpoint: Path) -> None:
    model = packed_referee().eval()
    loop.load(model, checkpoint)
    trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
    trained |= {name: GAIN * value for name, value in trained.items() if name.endswith(".b")}
    adapter = {name: value.half().numpy() for name, value in (trained | dict(model.named_buffers())).items()}
    with staged() as folder:
        np.savez_compressed(folder / ADAPTER.name, **adapter)
        onnx.save(build(tensors(model.checkpoint, adapter)), folder / GRAPH.name)
    found = (model([model.tokenizer.encode(*question)])[0, base.COLUMNS[question[0]]] for question in _QUESTIONS)
    outputs = [[round(value, 3) for value in row.tolist()] for row in found]
    reference = json.dumps({"questions": _QUESTIONS, "outputs": outputs}, ensure_ascii=False)
    (REFERENCE / "referee.json").write_text(reference + "\n", "utf-8")


if __name__ == "__main__":
    export(Path(sys.argv[1]))
