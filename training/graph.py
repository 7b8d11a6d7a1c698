"""The encoder as an ONNX graph whose weights lie in a file that `memkeel.models.assemble` writes."""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import TensorProto, helper

from memkeel.models import base
from memkeel.models.packing import ALIGNMENT, TENSORS_FILE


class Nodes(list[onnx.NodeProto]):
    def add(self, operator: str, *inputs: str, domain: str = "", **attributes: object) -> str:
        """Returns the name of the new node's output."""
        self.append(helper.make_node(operator, inputs, [f"v{len(self)}"], domain=domain, **attributes))
        return self[-1].output[0]


def build(tensors: Iterable[tuple[str, np.ndarray]]) -> onnx.ModelProto:
    nodes = Nodes()
    add = nodes.add

    def linear(x: str, name: str) -> str:
        return add(
            "DynamicQuantizeMatMul", x, f"{name}.weight", f"{name}.scale", "", f"{name}.bias", domain="com.microsoft"
        )

    def norm(x: str, skip: str, name: str) -> str:
        return add("LayerNormalization", add("Add", x, skip), f"{name}.weight", f"{name}.bias", epsilon=1e-12)

    x = norm("vectors", add("Gather", "positions", "places"), "norm")
    for number in range(base.LAYERS):
        layer = f"layers.{number}"
        if number == base.FROZEN_LAYERS:
            x = add("Add", x, add("Mul", "is_context", "context_mark"))
        projected = [linear(x, f"{layer}.{name}") for name in ("query", "key", "value")]
        mixed = add("MultiHeadAttention", *projected, domain="com.microsoft", num_heads=base.HEADS)
        x = norm(linear(mixed, f"{layer}.mix"), x, f"{layer}.mix_norm")
        inner = add("Gelu", linear(x, f"{layer}.up"), domain="com.microsoft")
        x = norm(linear(inner, f"{layer}.down"), x, f"{layer}.down_norm")
    inputs = [
        helper.make_tensor_value_info("vectors", TensorProto.FLOAT, [1, "tokens", base.WIDTH]),
        helper.make_tensor_value_info("places", TensorProto.INT64, ["tokens"]),
        helper.make_tensor_value_info("is_context", TensorProto.FLOAT, [1, "tokens", 1]),
    ]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, "tokens", base.WIDTH])
    graph = helper.make_graph(nodes, "encoder", inputs, [output], external(tensors))
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def external(tensors: Iterable[tuple[str, np.ndarray]]) -> list[TensorProto]:
    declared, offset = [], 0
    for name, tensor in tensors:
        kind = helper.np_dtype_to_tensor_dtype(tensor.dtype)
        entry = TensorProto(name=name, dims=tensor.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        for key, value in (("location", TENSORS_FILE), ("offset", offset), ("length", tensor.nbytes)):
            entry.external_data.add(key=key, value=str(value))
        declared.append(entry)
        offset += tensor.nbytes + -tensor.nbytes % ALIGNMENT
    return declared
