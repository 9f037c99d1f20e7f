"""Graphs written out by hand, against the standard's own reference implementation."""

import os

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper, parser
from onnx.reference import ReferenceEvaluator

SHAPES = {"W": (4, 3), "T": (3, 4), "S": (3, 3), "b": (3,), "r": (1, 3), "v": (4,), "c": (3, 1)}


def write(body, shape="N, 4", opset=21, more=""):
    """Saves a graph from x to y, with random weights for the names in SHAPES."""
    model = parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "ai.onnx.ml" : 1]>'
        f"g (float[{shape}] x) => (float[?, ?] y{more})"
        "<float one = {1}, float half = {0.5}, float far = {-1e6}, int64[1] last = {-1}>"
        f"{{ {body.replace(';', chr(10))} }}"
    )
    random = np.random.RandomState(0)
    for name, size in SHAPES.items():
        values = random.normal(size=size).astype("f")
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.save(model, "m.onnx")
    return model


ROWS = np.random.RandomState(1).normal(0, 2, (40, 4)).astype("f")
MEAN = "m = ReduceMean (h, last); d = Sub (h, m)"
FACTOR = "e = Add (u, half); s = Sqrt (e); i = Reciprocal (s); f = Mul (i, b)"
AFTER_A_LAYER = [
    "y = Elu <alpha = 0.3> (h)",
    "y = Celu <alpha = 2.0> (h)",
    "y = Selu <alpha = 1.1, gamma = 0.7> (h)",
    "y = HardSigmoid (h)",
    "y = PRelu (h, b)",
    "y = Abs (h)",
    "y = Clip (h, , half)",
    "y = Clip (h, far, one)",
    "k = Clip (h, one, half); y = Add (k, h)",
    "a = Max (half, h); y = Min (a, one)",
    "a = Neg (h); e = Exp (a); s = Add (e, one); y = Div (one, s)",
    "e = Exp (h); s = Add (e, one); y = Log (s)",
    "a = Mul (h, b); s = Sigmoid (a); y = Mul (h, s)",
    "a = Sub (b, h); y = Div (a, r)",
    "a, mask = Dropout (h, half); y = Sum (a, h, b)",
    "y = RMSNormalization <epsilon = 0.5> (h, b)",
    "a = LayerNormalization <epsilon = 0.5> (h, b); y = MatMul (a, S)",
    "a = MatMul (h, c); y = Mul (h, a)",
    "a = Tanh (h); j = Concat <axis = -1> (a, x); p, q = Split <axis = 1, num_outputs = 2> (j);"
    "k = MatMul (p, W); y = Add (k, q)",
    "a = Gather <axis = 1> (h, last); y = Add (a, h)",
    "a = Softmax (h); y = MatMul (a, S)",
    # Layer and RMS norms as Keras spells them, in its old and new releases.
    f"{MEAN}; q = Mul (d, d); u = ReduceMean (q, last); {FACTOR};"
    "n = Neg (m); k = Mul (n, f); j = Add (k, r); a = Mul (h, f); y = Add (a, j)",
    f"{MEAN}; q = Mul (h, h); t = ReduceMean (q, last); n = Mul (m, m); k = Sub (t, n);"
    f"z = Sub (one, one); u = Max (k, z); {FACTOR}; a = Mul (d, f); y = Add (a, r)",
    f"q = Mul (h, h); u = ReduceMean (q, last); {FACTOR}; y = Mul (h, f)",
]
WHOLE = [
    "y = Gemm <alpha = 0.5, beta = -2.0, transB = 1> (x, T, r)",
    "y = Gemm (x, W, half)",
    "t = Transpose (x); y = Gemm <transA = 1> (t, W, b)",
    "t = Gemm <transB = 1> (T, x, c); a = Relu (t); y = Transpose (a)",
    "t = Transpose (T); h = MatMul (x, t); y = Add (b, h)",
    "a = Sub (x, v); d = Div (a, v); h = Gemm (d, W, b); s = Mul (h, b); y = Add (s, r)",
    "a = Mul (x, v); h = Gemm (a, W, b); k = Tanh (h); s = MatMul (x, W); y = Add (k, s)",
]


@pytest.mark.parametrize("body", WHOLE + [f"h = Gemm (x, W, b); {b}" for b in AFTER_A_LAYER])
def test_operators_follow_the_standard(command, agree, body):
    model = write(body, opset=23)
    command("import", "m.onnx", "--task", "regress")
    (expected,) = ReferenceEvaluator(model).run(["y"], {"x": ROWS})
    agree(command.predict("m.moonlet", ROWS), expected)
    command("export", "m.moonlet", "-o", "again.onnx")
    agree(onnxruntime.InferenceSession("again.onnx").run(None, {"input": ROWS})[0], expected)


def test_an_attribute_of_zero_may_have_no_value(command, agree):
    model = write("h = Gemm <transB = 0, beta = 0.0> (x, W, b); y = LeakyRelu <alpha = 0.0> (h)")
    (expected,) = ReferenceEvaluator(model).run(["y"], {"x": ROWS})
    for node in model.graph.node:
        for attribute in node.attribute:
            attribute.ClearField("i")
            attribute.ClearField("f")
    onnx.save(model, "m.onnx")
    command("import", "m.onnx")
    agree(command.predict("m.moonlet", ROWS), expected)


def test_gelu_as_keras_writes_it(command, agree):
    standard = ReferenceEvaluator(write("h = Gemm (x, W, b); y = Gelu (h)"))
    write(
        "h = Gemm (x, W, b); a = Mul (half, h); s = Sqrt (half); n = Neg (h); k = Mul (n, s);"
        "e = Erfc (k); y = Mul (a, e)"
    )
    command("import", "m.onnx")
    agree(command.predict("m.moonlet", ROWS), standard.run(["y"], {"x": ROWS})[0])


def test_an_input_of_columns_by_rows(command, agree):
    model = write("y = Gemm <transA = 1> (x, W, b)", shape="4, N")
    command("import", "m.onnx")
    agree(command.predict("m.moonlet", ROWS), ReferenceEvaluator(model).run(None, {"x": ROWS.T})[0])


@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16"])
@pytest.mark.parametrize("raw", [False, True])
def test_each_way_to_store_weights(command, agree, kind, raw):
    model = write("k = Cast <to = 1> (K); y = MatMul (x, k)")
    weights = np.arange(-6, 6).reshape(4, 3) / 8
    code = getattr(onnx.TensorProto, kind)
    stored = weights.astype(helper.tensor_dtype_to_np_dtype(code))
    values = stored.tobytes() if raw else stored.ravel()
    model.graph.initializer.append(helper.make_tensor("K", code, (4, 3), values, raw))
    onnx.save(model, "m.onnx")
    command("import", "m.onnx")
    agree(command.predict("m.moonlet", ROWS), ROWS @ weights)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("[sine] y = Sin (h)", 'node "sine" (Sin)'),
        ("y = Erf (h)", "node 2 (Erf)"),
        ("y = Softmax <axis = 0> (h)", "(Softmax): it works along an axis"),
        ("y = Gemm <transA = 1> (h, S)", "(Gemm): it sums over rows"),
        ("y = MatMul (h, W)", "no matrix for 3 inputs"),
        ("y = Concat <axis = 0> (h, h)", "(Concat)"),
        ("y = Add (h, c)", "does not fit"),
        ("y = Relu <slope = 2> (h)", 'attribute "slope"'),
        ("y = BatchNormalization <training_mode = 1> (h, b, b, b, b)", "eval()"),
        ("s = Shape <end = 1> (h); n = Cast <to = 1> (s); y = Div (h, n)", "comes from a shape"),
        ("k = Cast <to = 7> (h); y = Cast <to = 1> (k)", "(Cast)"),
        ("a = Mul (h, half); e = Erf (a); s = Add (e, one); y = Mul (h, s)", "(Erf)"),
        (f"{MEAN}; q = Mul (d, d); u = ReduceMean (q, last); {FACTOR}; y = Mul (h, f)", "a norm"),
        ("y = Relu (nothing)", '"nothing"'),
    ],
)
def test_other_graphs_are_refused_by_node(command, body, words):
    write(f"h = Gemm (x, W, b); {body}")
    assert words in command.refusal("import", "m.onnx")
    assert not os.path.exists("m.moonlet")


def test_two_predictions_are_refused(command):
    write("y = Gemm (x, W, b); z = MatMul (y, S)", more=", float[?, ?] z")
    assert 'the output "z"' in command.refusal("import", "m.onnx")


def test_external_data_stays_in_the_folder(command, agree):
    model = write("y = Gemm (x, W, b)")
    (expected,) = ReferenceEvaluator(model).run(None, {"x": ROWS})
    os.mkdir("sub")
    onnx.save(model, "sub/m.onnx", save_as_external_data=True, location="data", size_threshold=0)
    command("import", "sub/m.onnx")
    agree(command.predict("m.moonlet", ROWS), expected)

    os.rename("sub/data", "data")
    assert "is missing" in command.refusal("import", "sub/m.onnx")
    os.symlink("../data", "sub/link")
    for location in ["../data", os.path.abspath("data"), "link"]:
        for tensor in model.graph.initializer:
            for entry in tensor.external_data[:1]:
                entry.value = location
        (command.folder / "sub/m.onnx").write_bytes(model.SerializeToString())
        assert "outside the model's folder" in command.refusal("import", "sub/m.onnx")


def test_damaged_files_and_wrong_names(command):
    whole = write("h = Gemm (x, W, b); y = Softmax (h)").SerializeToString()
    for content in [b"", b"a,b\n1,2\n", whole[: len(whole) // 2]]:
        (command.folder / "bad.onnx").write_bytes(content)
        assert "bad.onnx: this is not an ONNX model" in command.refusal("import", "bad.onnx")
    assert "4 inputs" in command.refusal("import", "m.onnx", "--columns", "a,b")
    assert "3 classes" in command.refusal("import", "m.onnx", "--classes", "a,b")
    assert 'name "a"' in command.refusal("import", "m.onnx", "--columns", "a,a,b,c")
    assert "does not suit" in command.refusal("import", "m.onnx", "--task", "multilabel")
