"""Free text and target statistics give the same answers wherever a model goes."""

import ctypes
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import moonlet

WORDS = [
    "soft",
    "thin",
    "warm",
    "itchy",
    "Ёлка",
    "ΣΟΦΟΣ",
    "größe",
    "नमस्ते",
    "fits",
    "small",
    "colour",
    "42",
    "lovely",
    "😀",
    "it's",
]
LEVELS = ["Junior", "Senior", "Chief", "Deputy", "Acting", "Trainee", "Regional", "Interim"]
TRADES = ["baker", "welder", "driver", "teacher", "plumber", "dentist", "florist", "cashier"]
ODD_TEXTS = ["", "NA", "!!", "a", "SOFT,  warm—ёЛКА σοφος", "未知 softest\tthin", "warm " * 400]
ODD_JOBS = ["", " Chief baker ", "CHIEF BAKER", "chief baker", "Chief bakers", "?", "Astronaut"]


def orders(count, seed):
    random = np.random.default_rng(seed)
    words = random.integers(len(WORDS), size=(count, 6))
    level, trade, shop = (random.integers(size, size=count) for size in (8, 8, 700))
    signal = (words < 4).sum(1) + level / 3 - trade / 3 + np.sin(shop * 1.0)
    return pd.DataFrame(
        {
            "review": [" ".join(WORDS[i] for i in row) for row in words],
            "size": random.normal(size=count).astype("f").astype("d"),
            "job": [f"{LEVELS[i]} {TRADES[j]}" for i, j in zip(level, trade, strict=True)],
            "shop": [f"s{i}" for i in shop],
            "y": signal + random.normal(0, 0.3, count),
        }
    )


@pytest.fixture
def case(command):
    """New rows, with the command's predictions for them."""
    orders(2000, 0).to_csv("orders.csv", index=False)
    command("train", "orders.csv", "-o", "m.moonlet", "--split=random", "--epochs=5")
    rows = orders(60, 1)
    rows.loc[: len(ODD_TEXTS) - 1, "review"] = ODD_TEXTS
    rows.loc[10 : 9 + len(ODD_JOBS), "job"] = ODD_JOBS
    rows.loc[20:21, "shop"] = ["", "new"]
    return rows, command.predict("m.moonlet", rows).to_numpy()


def test_onnx_and_python(command, case, agree):
    rows, wanted = case
    columns = json.loads(command("summary", "m.moonlet", "--json"))["columns"]
    assert [column["type"] for column in columns] == ["text", "number", "text", "category"]
    assert np.corrcoef(wanted[22:, 0], rows.y[22:])[0, 1] > 0.85

    command("export", "m.moonlet", "-o", "m.onnx")
    onnx.checker.check_model("m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    feed = {name: rows[[name]].to_numpy(object) for name in ["review", "job", "shop"]}
    feed["size"] = rows[["size"]].to_numpy("f")
    agree(session.run(None, feed)[0], wanted, 1e-4)
    only_a_gap = session.run(None, {name: values[:1] for name, values in feed.items()})[0]
    assert only_a_gap[0, 0] == pytest.approx(wanted[0, 0], abs=1e-4)

    model = moonlet.load("m.moonlet")
    agree(model.predict(rows[22:].drop(columns="y")), wanted[22:])
    slopes = model.jacobian(rows[22:].drop(columns="y"))[:, 0]
    assert slopes.any(axis=0).tolist() == [False, True, False, False]


def test_a_frame_takes_the_type_text():
    rows = orders(600, 0)
    model = moonlet.TabularRegressor(preset="plain", type={"review": "text"})
    model.fit(rows[["review"]], rows.review.str.count("soft").to_numpy() + 0.5)
    low, high = model.predict(pd.DataFrame({"review": ["thin warm fits", "soft soft fits"]}))
    assert high > low + 1


def test_the_report_and_importance(command, case):
    orders(300, 2).to_csv("new.csv", index=False)
    importance = command("eval", "m.moonlet", "new.csv").split("shuffled")[1].split()
    assert importance.index("review") < importance.index("size")
    command("report", "m.moonlet", "new.csv", "-o", "m.html")
    assert "Senior" in Path("m.html").read_text()


def test_the_c_library(case, agree):
    rows, wanted = case
    library = ctypes.CDLL(str(Path(os.environ["MOONLET_COMMAND"]).parent / "libmoonlet_c.so"))
    library.moonlet_load.restype = ctypes.c_void_p
    library.moonlet_input_name.restype = ctypes.c_char_p
    library.moonlet_category.restype = ctypes.c_double
    model = ctypes.c_void_p(library.moonlet_load(b"m.moonlet"))
    count = library.moonlet_inputs(model)
    place = [library.moonlet_input_name(model, i).decode() for i in range(count)].index
    raw, out = (ctypes.c_double * count)(), (ctypes.c_double * 1)()
    found = []
    for row in rows.to_dict("records"):
        for name in ["review", "job"]:
            assert library.moonlet_text(model, place(name), row[name].encode(), raw) == 0
        raw[place("size")] = row["size"]
        raw[place("shop")] = library.moonlet_category(model, place("shop"), row["shop"].encode())
        assert library.moonlet_predict(model, raw, ctypes.c_size_t(1), out) == 0
        found.append(out[0])
    agree(found, wanted)
    assert library.moonlet_text(model, place("shop"), b"s1", raw) == -1
    assert library.moonlet_category(model, place("job"), b"Chief baker") == -2
    library.moonlet_free(model)


def test_the_c_header(command, case, agree):
    rows, wanted = case
    command("export", "m.moonlet", "-o", "m.h")
    header = Path("m.h").read_text()

    def literal(text):
        return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'

    calls = ""
    for row in rows.to_dict("records"):
        shop = f"M_SHOP_{row['shop'].upper()}"
        shop = "NAN" if not row["shop"] else shop if shop + "," in header else "M_SHOP_UNLISTED"
        calls += f"show({literal(row['review'])}, {row['size']}f, {literal(row['job'])}, {shop});\n"
    Path("main.c").write_text(f"""
        #include <stdio.h>
        #include "m.h"
        static void show(const char* review, float size, const char* job, float shop) {{
          float in[M_INPUTS], out[1];
          m_text(M_IN_REVIEW, review, in);
          m_text(M_IN_JOB, job, in);
          in[M_IN_SIZE] = size;
          in[M_IN_SHOP] = shop;
          m_predict(in, out);
          printf("%.9g\\n", (double)out[0]);
        }}
        int main(void) {{ {calls} return m_self_test() || m_text(M_IN_SIZE, "", 0) != -1; }}
    """)
    flags = "-std=c99 -Wall -Wextra -pedantic -Wshadow -Wconversion -Werror -fsanitize=address"
    subprocess.run(["cc", *flags.split(), "main.c", "-lm"], check=True)
    agree(subprocess.check_output("./a.out").split(), wanted, 1e-4)
