"""Makes an ONNX file of a real cross-encoder, without PyTorch.

all-MiniLM-L6-v2 has the same layers, so its exported graph takes the cross-encoder's weights.
"""

import shutil

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def export(folder):
    for name in ("tokenizer.json", "config.json"):
        shutil.copy(hf_hub_download(CROSS_ENCODER, name), folder)
    stored = load_file(hf_hub_download(CROSS_ENCODER, "model.safetensors"))
    weights = {name.removeprefix("bert."): values for name, values in stored.items()}
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    graph = model.graph
    # A matrix is named only by its node, and is stored transposed.
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1].startswith("onnx::"):
            weights[node.input[1]] = weights[".".join([*node.name.split("/")[1:-1], "weight"])].T
    weights["first"] = np.array(0)
    head = ["pooler.dense.weight", "pooler.dense.bias", "classifier.weight", "classifier.bias"]
    names = [one.name for one in graph.initializer] + [*head, "first"]
    del graph.initializer[:], graph.output[:]
    graph.initializer.extend(numpy_helper.from_array(weights[name], name) for name in names)
    graph.node.extend(
        [
            helper.make_node("Gather", ["last_hidden_state", "first"], ["token"], axis=1),
            helper.make_node("Gemm", ["token", *head[:2]], ["dense"], transB=1),
            helper.make_node("Tanh", ["dense"], ["pooled"]),
            helper.make_node("Gemm", ["pooled", *head[2:]], ["logits"], transB=1),
        ]
    )
    graph.output.append(helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["n", 1]))
    onnx.save(model, folder / "model.onnx")
    return folder
