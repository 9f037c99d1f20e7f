from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from ..case import Array, Case
from ..toolchain import CPU_INFO
from ..trial import Trial
from . import Job, chunks


def _model(case: Case) -> Any:
    w = case.workload
    attributes: dict[str, Any] = {"approximate": "tanh"} if w.activation == "gelu" else {}
    nodes: list[Any] = []
    constants = []

    def add(operator: str, *inputs: str | Array, **settings: Any) -> str:
        output, names = f"v{len(nodes)}", []
        for operand in inputs:
            names.append(operand if isinstance(operand, str) else f"{output}_constant")
            if not isinstance(operand, str):
                constants.append(numpy_helper.from_array(operand, names[-1]))
        nodes.append(helper.make_node(operator, names, [output], **settings))
        return output

    def dense(x: str, layer: tuple[Array, Array]) -> str:
        return add("Add", add("MatMul", x, layer[0]), layer[1])

    layers, last = case.layers(), "x"
    for layer in layers[: 1 if w.gated else -1]:
        last = add(w.activation.title(), dense(last, layer), **attributes)
    if w.gated:
        last = add("Mul", last, dense("x", layers[1]))
    last = dense(last, layers[-1])
    source = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", w.dims[0]])
    sink = helper.make_tensor_value_info(last, TensorProto.FLOAT, ["rows", w.dims[-1]])
    graph = helper.make_graph(nodes, "mlp", [source], [sink], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


def _quantized(case: Case) -> Path:
    from onnxruntime.quantization import quantize_dynamic

    path = case.folder / "int8.onnx"
    if not path.exists():
        # Without VNNI, its product of bytes saturates on weights that use all eight bits.
        quantize_dynamic(_model(case), path, reduce_range="vnni" not in CPU_INFO)
    return path


def prepare(trial: Trial) -> Job:
    case = trial.case
    model = (
        _quantized(case) if case.workload.weights == "int8" else _model(case).SerializeToString()
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = trial.threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    last = session.get_outputs()[0].name
    feeds = [{"x": piece} for piece in chunks(trial.case.inputs(), trial.variant)]
    return Job(
        lambda: [session.run([last], feed) for feed in feeds],
        lambda rows: np.asarray(session.run([last], {"x": rows})[0]),
    )
