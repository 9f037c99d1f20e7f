"""Saving, loading, exporting and importing models."""

import ctypes
import functools
import logging
import os
import pickle
from typing import Any

import numpy as np
import onnx
import skl2onnx
from onnxruntime import quantization

import moonlet

from .data import numbers, table
from .estimators import twins
from .race import Race, as_low, case, run, same_values, scratch
from .tables import NUMBERS, fitted, inputs, open_session, runtime

COLUMNS = 10_000
ROW_BY_ROW = """#include "net.h"
void predict(const float* in, float* out, long rows) {
  for (long r = 0; r < rows; ++r) net_predict(in + r * NET_INPUTS, out + r * NET_OUTPUTS);
}
"""


@functools.cache
def wide_twins() -> tuple[Any, Any, Any]:
    """Ours, scikit-learn's and some rows. The networks have a million weights."""
    X = numbers(50, COLUMNS)
    return *twins(X, 5), X


def probabilities(session: Any, X: Any) -> Any:
    return session.run(["probabilities"], {session.get_inputs()[0].name: X})[0]


def convert(theirs: Any, X: Any) -> Any:
    return skl2onnx.to_onnx(theirs, X[:1], options={"zipmap": False})


@case("file-save", "`save`, 10,000-100-5, to the disk itself")
def save() -> Race:
    ours, theirs, X = wide_twins()
    model, ours_path, theirs_path = (
        moonlet.from_sklearn(ours),
        scratch("a.moonlet"),
        scratch("a.pkl"),
    )

    def dump(_: int) -> None:
        with theirs_path.open("wb") as file:
            pickle.dump(theirs, file, protocol=5)
            os.fsync(file.fileno())

    return Race(
        lambda: model.save(ours_path),
        {"pickle": dump},
        lambda *_: same_values(
            moonlet.load(ours_path).predict_proba(X),
            pickle.loads(theirs_path.read_bytes()).predict_proba(X),
        ),
    )


@case("file-load", "`load`, an ensemble", False)
@case("file-load-wide", "`load`, 10,000-100-5", True)
def load(is_wide: bool) -> Race:
    model = wide_twins()[0] if is_wide else fitted(NUMBERS, "tuned")
    X = numbers(50, model.n_features_in_)
    model.save(scratch("load.moonlet"))
    model.export(scratch("load.onnx"))
    return Race(
        lambda: moonlet.load(scratch("load.moonlet")),
        {"ONNX Runtime": lambda threads: open_session(scratch("load.onnx"), threads)},
        lambda ours, theirs: same_values(ours.predict_proba(X), probabilities(theirs, X)),
    )


@case("file-export-onnx", "`export` to ONNX, 10,000-100-5")
def export_onnx() -> Race:
    ours, theirs, X = wide_twins()
    paths = scratch("ours.onnx"), scratch("theirs.onnx")
    return Race(
        lambda: ours.export(paths[0]),
        {"skl2onnx": lambda _: onnx.save(convert(theirs, X), paths[1])},
        lambda *_: same_values(*(probabilities(open_session(path, 1), X) for path in paths)),
    )


@case("file-import", "`import_model`, skl2onnx's 10,000-100-5")
def import_onnx() -> Race:
    _, theirs, X = wide_twins()
    onnx.save(convert(theirs, X), source := scratch("import.onnx"))
    return Race(
        lambda: moonlet.import_model(source),
        {"ONNX Runtime": lambda threads: open_session(source, threads)},
        lambda ours, session: same_values(ours.predict_proba(X), probabilities(session, X)),
    )


def compiled_header() -> Any:
    scratch("net.c").write_text(ROW_BY_ROW)
    library = scratch(f"net{scratch('net.h').stat().st_size}.so")
    compiler = os.environ.get("CC", "cc"), "-O3", "-march=native", "-shared", "-fPIC"
    run(*compiler, scratch("net.c"), "-lm", "-o", library)
    code = ctypes.CDLL(str(library))

    def predict(X: Any, classes: int) -> Any:
        out = np.empty((len(X), classes), np.float32)
        code.predict(X.ctypes, out.ctypes, ctypes.c_long(len(X)))
        return out

    return predict


@case("file-export-int8", "`export` to int8 C, 200-100-5, with 5,000 rows")
def export_int8() -> Race:
    logging.disable(logging.WARNING)  # The peer advises on every call.
    X = numbers(5000, 200)
    ours, theirs = twins(X, 5)
    source, rounded = scratch("float.onnx"), scratch("int8.onnx")
    onnx.save(convert(theirs, X), source)

    class Rows(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self.feeds = [{"X": X}]

        def get_next(self) -> dict[str, Any] | None:
            return self.feeds.pop() if self.feeds else None

    def check(*_: None) -> str:
        found = compiled_header()(X, 5), probabilities(open_session(rounded, 1), X)
        errors = [np.abs(each - theirs.predict_proba(X)).mean() for each in found]
        return as_low("error", *errors)

    return Race(
        lambda: ours.export(scratch("net.h"), int8=True, calibrate=X),
        {"ONNX Runtime": lambda _: quantization.quantize_static(source, rounded, Rows())},
        check,
    )


@case("file-exported-c", "An ensemble as C, 500 rows one by one")
def exported_c() -> Race:
    fitted(NUMBERS, "tuned").export(scratch("net.h"))
    predict, X = compiled_header(), np.ascontiguousarray(inputs(table(500, *NUMBERS)))
    rows = np.split(X, len(X))
    return Race(
        lambda: predict(X, 3),
        {"ONNX Runtime": lambda threads: list(map(runtime(NUMBERS, "tuned", threads), rows))},
        same_values,
    )
