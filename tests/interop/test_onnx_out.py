import json
import zlib
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import safetensors.numpy

INPUTS = ["age", "value", "town", "street", "seen", "clock"]
ACTIVATIONS = "relu leaky_relu sigmoid tanh gelu gelu_tanh silu elu softplus cos soft_clip"


def session_of(command):
    command("export", "m.moonlet", "-o", "m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    return onnxruntime.InferenceSession("m.onnx")


def feed(session, frame):
    inputs = {}
    for wanted in session.get_inputs():
        column = frame[wanted.name.rstrip("_")]
        if wanted.type == "tensor(string)":
            values = column.fillna("").to_numpy(object)
        elif column.dtype.kind == "M":
            values = (column - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        else:
            values = column.to_numpy("d" if wanted.type == "tensor(double)" else "f")
        inputs[wanted.name] = values.reshape(-1, 1)
    return inputs


@pytest.mark.parametrize(
    ("targets", "options"),
    [
        (["churn"], "--preset plain --positive leaves --threshold 0.3"),
        (["grade"], "--preset tuned --class-weight balanced"),
        (["spend"], "--preset best --log-target"),
        (["extra"], "--preset plain --log-target"),
        (["spend", "visits"], "--preset tuned"),
        (["likes_a", "likes_b"], "--preset plain --task multilabel"),
    ],
)
def test_raw_rows_of_any_table(command, agree, shop, targets, options):
    shop = shop.assign(extra=(shop.visits - 50).clip(0))
    shop[INPUTS + targets].to_csv("shop.csv", index=False)
    named = [f"--target={target}" for target in targets]
    command("train", "shop.csv", "-o", "m.moonlet", "--epochs", 8, *named, *options.split())
    session = session_of(command)
    rows = shop[INPUTS].copy()
    rows.loc[:9, "town"], rows.loc[5:14, "street"] = "never seen", "never seen"
    rows.loc[20:24, "street"], rows.loc[25:29, "town"] = "N/A", "NA"
    rows.loc[30:39, ["value", "seen", "clock"]] = None
    rows.loc[50:59, "street"], rows.loc[60:69, "street"] = "s1 ", "S2"
    rows.loc[40, "value"] = 2.0**100
    *labels, found = session.run(None, feed(session, rows))
    ours = command.predict("m.moonlet", rows)
    agree(found, command.probabilities("m.moonlet", rows) if labels else ours)
    for label in labels:
        assert label.reshape(ours.shape).tolist() == ours.to_numpy().tolist()
    assert len(session.run(None, feed(session, rows[:1]))[-1]) == 1


@pytest.mark.parametrize("activation", ACTIVATIONS.split())
def test_numbers_are_one_input(command, agree, activation):
    command("train", "-o", "m.moonlet", "--preset=plain", "--activation", activation, "--epochs=20")
    session = session_of(command)
    assert [(x.name, x.shape) for x in session.get_inputs()] == [("input", ["rows", 4])]
    rows = np.random.RandomState(0).uniform(0, 8, (50, 4)).astype("f")
    rows[0, 1] = np.nan
    label, found = session.run(["label", "probabilities"], {"input": rows})
    agree(found, command.probabilities("m.moonlet", rows))
    facts = json.loads(session.get_modelmeta().custom_metadata_map["moonlet"])
    assert label.tolist() == [facts["decoder"]["classes"][i] for i in found.argmax(1)]


@pytest.mark.parametrize("targets", [["amount"], ["amount", "change"]])
def test_a_target_that_was_never_negative_keeps_its_floor(command, agree, targets):
    x = np.linspace(1, 2, 64, dtype="f")
    pd.DataFrame({"x": x, "amount": x - 1, "change": x - 1.5})[["x", *targets]].to_csv(
        "t.csv", index=False
    )
    named = [f"--target={target}" for target in targets]
    command("train", "t.csv", "-o", "m.moonlet", "--preset=plain", "--epochs=100", *named)
    rows = np.linspace(0, 2, 9, dtype="f").reshape(-1, 1)
    found = session_of(command).run(None, {"input": rows})[0]
    agree(found, command.predict("m.moonlet", rows))
    assert found[0, 0] == 0 and (found[0, 1:] < 0).all()


def test_our_own_file_is_refused_with_the_remedy(command):
    command("train", "-o", "m.moonlet", "--preset=plain", "--epochs=1")
    command("export", "m.moonlet", "-o", "m.onnx")
    assert "Use the .moonlet file" in command.refusal("import", "m.onnx", "-o", "back.moonlet")


@pytest.mark.parametrize("unit", [1e60, 1e-60])
def test_numbers_beyond_a_float_are_doubles(command, agree, unit):
    a, b = np.random.RandomState(0).normal(size=(2, 50)).astype("f").astype("d")
    rows = pd.DataFrame({"a": a * unit, "b": b})
    rows.assign(y=a + b).to_csv("far.csv", index=False)
    command("train", "far.csv", "-o", "m.moonlet", "--preset=plain", "--epochs=20")
    session = session_of(command)
    assert [x.type for x in session.get_inputs()] == ["tensor(double)", "tensor(float)"]
    agree(session.run(None, feed(session, rows))[0], command.predict("m.moonlet", rows))


def test_int8_is_only_for_c(command, shop):
    shop[["age", "visits"]].to_csv("shop.csv", index=False)
    command("train", "shop.csv", "--preset=plain", "--epochs=1")
    arguments = ["export", "shop.moonlet", "-o", "m.onnx", "--int8", "--calibrate", "shop.csv"]
    assert "for C headers" in command.refusal(*arguments)


def test_lookup_tables_written_from_the_specification(command, agree):
    gap = np.finfo("f").min
    tables = [
        ([0], [[gap], [0], [2]], [[1], [2], [3]], [[4]]),
        ([1], [[0], [0.1]], [[10], [20]], [[30]]),
        ([0, 1], [[0, 0.1], [2, gap], [2, 0]], [[100, 0], [0, 200], [300, 0]], [[0, 400]]),
    ]
    tensors = {"network.weight": np.array([[0, 1, 1, 1, 1, 0, 0, 0]], "f").T.copy()}
    for i, (_, *parts) in enumerate(tables):
        for name, part in zip(["keys", "vectors", "fallback"], parts, strict=True):
            tensors[f"lookups.{i}.{name}"] = np.array(part, "f")
    model = {
        "columns": [
            {"name": "shop", "type": "category", "categories": ["a", "b", "c"]},
            {"name": "price", "type": "number"},
        ],
        "lookups": [{"columns": table[0]} for table in tables],
        "network": {"kind": "dense", "tensors": ["weight"]},
        "decoder": {
            "task": "regress",
            "targets": [{"name": "y", "type": "number"}],
            "link": "identity",
            "scales": [1],
            "offsets": [0],
            "loss": {"type": "mse"},
        },
    }
    metadata = {"format": "moonlet", "format_version": "2", "checksum": "00000000"}
    data = safetensors.numpy.save(tensors, {**metadata, "model": json.dumps(model)})
    Path("m.moonlet").write_bytes(data.replace(b"00000000", b"%08x" % zlib.crc32(data), 1))

    rows = pd.DataFrame(
        {"shop": ["a", "c", "c", "b", None, "new"], "price": [0.1, None, -0.0, 0.1, 0, 0.2]}
    )
    wanted = np.array([[122], [233], [313], [424], [411], [434]])
    agree(command.predict("m.moonlet", rows), wanted)
    session = session_of(command)
    agree(session.run(None, feed(session, rows))[0], wanted)
