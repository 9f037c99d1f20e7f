from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from ..trial import Trial
from . import Job, chunks


def prepare(trial: Trial) -> Job:
    w = trial.case.workload
    attributes: dict[str, Any] = {"approximate": "tanh"} if w.activation == "gelu" else {}
    nodes, constants, last = [], [], "x"
    for i, (weights, bias) in enumerate(trial.case.layers()):
        if i:
            nodes.append(helper.make_node(w.activation.title(), [last], [f"a{i}"], **attributes))
            last = f"a{i}"
        constants.append(numpy_helper.from_array(weights, f"w{i}"))
        constants.append(numpy_helper.from_array(bias, f"b{i}"))
        nodes.append(helper.make_node("MatMul", [last, f"w{i}"], [f"m{i}"]))
        nodes.append(helper.make_node("Add", [f"m{i}", f"b{i}"], [f"h{i}"]))
        last = f"h{i}"
    source = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", w.dims[0]])
    sink = helper.make_tensor_value_info(last, TensorProto.FLOAT, ["rows", w.dims[-1]])
    graph = helper.make_graph(nodes, "mlp", [source], [sink], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = trial.threads
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    feeds = [{"x": piece} for piece in chunks(trial.case.inputs(), trial.variant)]
    return Job(
        lambda: [session.run([last], feed) for feed in feeds],
        lambda rows: np.asarray(session.run([last], {"x": rows})[0]),
    )
