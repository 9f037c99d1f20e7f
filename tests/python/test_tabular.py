import io
import json
import re
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import moonlet
from moonlet import TabularClassifier, TabularRegressor, UnusualRowsWarning


def inputs(frame):
    return frame.drop(columns=["spend", "churn"])


def as_polars(frame):
    cells = frame.astype(object).where(frame.notna(), None)
    return pl.DataFrame({name: cells[name].tolist() for name in frame})


@pytest.fixture
def classifier(customers):
    return TabularClassifier(preset="plain").fit(inputs(customers), customers.churn)


FORMS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "categories": lambda frame: frame.astype({"country": "category", "zip": "category"}),
    "zoned": lambda frame: frame.assign(
        joined=frame.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "dates": lambda frame: frame.assign(joined=frame.joined.dt.date),
    "text": lambda frame: pd.read_csv(
        io.StringIO(frame.to_csv(index=False)), dtype=str, na_filter=False
    ),
    "polars": as_polars,
    "polars types": lambda frame: as_polars(frame).cast(
        {"country": pl.Categorical, "joined": pl.Date}
    ),
}


def weights_in(path):
    data = path.read_bytes()
    return data[8 + int.from_bytes(data[:8], "little") :]


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_gives_the_commands_model(customers, command, tmp_path, form):
    table = customers.drop(columns="spend")
    table.to_csv(tmp_path / "table.csv", index=False)
    command("train", "table.csv", "--preset", "plain", "--seed", 4)
    frame = FORMS[form](table)
    model = TabularClassifier(preset="plain", random_state=4).fit(frame, "churn")
    model.save(tmp_path / "python.moonlet")
    assert weights_in(tmp_path / "python.moonlet") == weights_in(tmp_path / "table.moonlet")
    assert set(model.left_out_) == {"customer_id", "constant"}
    printed = command("predict", "table.moonlet", "table.csv", "--proba")
    assert printed == command("predict", "python.moonlet", "table.csv", "--proba")
    expected = pd.read_csv(io.StringIO(printed))
    for estimator in (model, moonlet.load(tmp_path / "table.moonlet")):
        assert_allclose(
            estimator.predict_proba(frame), expected[["p_leaves", "p_stays"]], atol=1e-4
        )
        assert list(estimator.predict(frame)) == list(expected.churn)


@pytest.mark.parametrize(
    ("parameters", "arguments"),
    [
        ({}, ""),
        (
            {"hidden": (8, 4), "epochs": 5, "log_target": True},
            "--hidden 8,4 --epochs 5 --log-target",
        ),
        (
            {"preset": "plain", "hidden": (), "weight": "balance"},
            "--preset plain --hidden none --weight balance",
        ),
        (
            {"preset": "plain", "split": "time:joined", "ignore": ["a*"]},
            "--preset plain --split time:joined --ignore a*",
        ),
        (
            {"preset": "plain", "type": {"age": "category"}, "missing": 18},
            "--preset plain --type age=category --missing 18",
        ),
    ],
)
def test_options_mean_what_they_do_in_the_command(
    customers, command, tmp_path, parameters, arguments
):
    customers.drop(columns="churn").to_csv(tmp_path / "table.csv", index=False)
    printed = json.loads(command("train", "table.csv", "--json", *arguments.split()))
    model = TabularRegressor(**parameters).fit(inputs(customers), customers.spend)
    model.save(tmp_path / "python.moonlet")
    assert weights_in(tmp_path / "python.moonlet") == weights_in(tmp_path / "table.moonlet")
    assert model.scores_ == printed["scores"]


def test_validation_rows_and_further_training(customers, command, tmp_path):
    table = customers.drop(columns="spend")
    train, valid = table[:200], table[200:]
    train.to_csv(tmp_path / "train.csv", index=False)
    valid.to_csv(tmp_path / "valid.csv", index=False)
    printed = command("train", "train.csv", "--valid", "valid.csv", "--preset", "plain", "--json")
    first = TabularClassifier(preset="plain").fit(train, "churn", X_val=valid.iloc[:, ::-1])
    assert first.scores_ == json.loads(printed)["scores"]
    printed = command("train", "valid.csv", "--from", "train.moonlet", "--json")
    second = TabularClassifier().fit(
        valid.drop(columns="churn"), list(valid.churn), start_from=first
    )
    assert second.scores_ == json.loads(printed)["scores"]


@pytest.mark.parametrize("labels", [["b", "c", "a"], [5, 30, 10], [0.0, 2.0, 1.0]])
def test_going_on_adds_classes(labels):
    rng = np.random.default_rng(0)
    which = np.arange(300) % 3
    X, y = 6 * np.eye(3)[which] + rng.normal(size=(300, 3)), np.array(labels)[which]
    first = TabularClassifier(preset="plain").fit(X[which < 2], y[which < 2])
    second = TabularClassifier().fit(X, y, start_from=first)
    assert second.classes_.tolist() == sorted(labels)
    assert np.mean(second.predict(X) == y) > 0.95


def test_prediction_finds_columns_and_categories_however_they_are_spelt(customers, classifier):
    expected = classifier.predict_proba(inputs(customers))
    other = customers.drop(columns="constant").assign(
        country=customers.country.str.upper().str.normalize("NFD"), extra=[[1]] * len(customers)
    )
    assert_array_equal(
        classifier.predict_proba(other.rename(columns=str.title).iloc[:, ::-1]), expected
    )
    assert_array_equal(classifier.predict_proba(inputs(customers).to_numpy()), expected)
    assert_array_equal(classifier.predict_proba(customers[7:8]), expected[7:8])
    assert classifier.predict(customers[:0]).shape == (0,)


def test_new_categories_and_gaps_get_a_prediction_and_are_counted(customers, classifier):
    with pytest.warns(UnusualRowsWarning) as caught:
        found = classifier.predict_proba(customers[:3].assign(country="Atlantis", balance=None))
    assert np.isfinite(found).all()
    assert [re.match(r"3 rows .*(category|gap)", str(w.message))[1] for w in caught] == [
        "category",
        "gap",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(age=["12 approx", *X.age[1:]]), "row 1.*age.*12 approx"),
        (lambda X: X.assign(balance=[*X.balance[1:], np.inf]), "row 300.*balance.*infinity"),
        (lambda X: X.assign(balance=X.balance * 1j), "balance.*complex"),
        (lambda X: X.assign(country=[["a"]] * len(X)), "country.*lists"),
        (
            lambda X: X.assign(country=pd.Series(["\udc80"] * len(X), dtype=object)),
            "country.*Unicode",
        ),
        (
            lambda X: X.assign(joined=["1/2/2024", "3/4/2024"] * 150),
            "joined.*`type='joined=date:%d",
        ),
        (lambda X: X.rename(columns={"zip": "age"}), "two columns.*age"),
    ],
)
def test_bad_columns_are_named_in_training_and_prediction(customers, classifier, change, message):
    X = change(inputs(customers))
    with pytest.raises(ValueError, match=message):
        TabularClassifier().fit(X, customers.churn)
    with pytest.raises(ValueError, match=message.replace("two columns.*age", "zip|age")):
        classifier.predict(X)


def test_mistakes_get_a_remedy(customers, classifier, tmp_path):
    X, y = inputs(customers), customers.churn
    with pytest.raises(ValueError, match='Did you mean "balanse"'):
        classifier.predict(X.rename(columns={"balance": "balanse"}))
    with pytest.raises(ValueError, match="'churn', which is y's name"):
        TabularClassifier().fit(customers, y)
    with pytest.raises(ValueError, match="`epochs`: expected a whole number"):
        TabularClassifier(epochs=0).fit(X, y)
    with pytest.raises(TypeError, match="epoch"):
        TabularClassifier(epoch=3)
    with pytest.raises(ValueError, match="one class"):
        TabularClassifier().fit(X, ["same"] * len(X))
    with pytest.raises(FileNotFoundError):
        moonlet.load(tmp_path / "absent.moonlet")
    classifier.save(tmp_path / "cut.moonlet")
    (tmp_path / "cut.moonlet").write_bytes((tmp_path / "cut.moonlet").read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"cut\.moonlet"):
        moonlet.load(tmp_path / "cut.moonlet")


@pytest.mark.parametrize(
    "labels",
    [(2, 10), (-1.0, 3.0), (False, True), ("NA", "None"), ("10", "9"), (2**60, 2**60 + 1)],
    ids=str,
)
def test_labels_come_back_as_they_were_given(customers, labels, tmp_path):
    y = np.array(labels)[customers.member.astype(int)]
    model = TabularClassifier(preset="plain").fit(inputs(customers), y)
    assert_array_equal(model.predict(customers), y, strict=True)
    model.save(tmp_path / "model.moonlet")
    loaded = moonlet.load(tmp_path / "model.moonlet").predict(customers)
    assert [*map(str, loaded)] == [str(label).removesuffix(".0") for label in y]


def test_rows_with_no_target_are_skipped_and_counted(customers):
    y = customers.churn.mask(customers.index < 7)
    model = TabularClassifier(preset="plain").fit(inputs(customers), y)
    assert list(model.classes_) == ["leaves", "stays"]
    assert "Skipped 7 rows with no target." in model.notes_


def test_class_weights_lean_the_labels_and_leave_probabilities_honest(customers):
    X, y = customers[["age"]], customers.churn
    model = TabularClassifier(preset="plain", class_weight={"leaves": 20}).fit(X, y)
    assert set(model.predict(X)) == {"leaves"}
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx((y == "leaves").mean(), abs=0.15)


def test_timestamps_keep_their_differences():
    X = pd.DataFrame({"stamp": 1.7e9 + np.arange(400) % 20})
    y = X.stamp.to_numpy() + 1e9
    assert_allclose(TabularRegressor(preset="plain").fit(X, y).predict(X), y, rtol=0, atol=0.9)


def test_several_targets(numbers):
    X, targets = numbers
    labels = pd.DataFrame(targets["labels"].astype(bool), columns=["a", "b", "c"])
    assert TabularClassifier(preset="plain").fit(X, labels).score(X, labels) > 0.8
    regressor = TabularRegressor(preset="plain").fit(X, targets["values"])
    assert regressor.score(X, targets["values"]) > 0.8
    assert regressor.predict_interval(X, 0.8)[0].shape == (len(X), 2)


def test_intervals_scores_and_importance_are_the_commands(customers, command, tmp_path):
    model = TabularRegressor(preset="plain").fit(inputs(customers), customers.spend)
    model.save(tmp_path / "model.moonlet")
    customers.to_csv(tmp_path / "table.csv", index=False)
    printed = command("predict", "model.moonlet", "table.csv", "--interval", 0.8)
    expected = pd.read_csv(io.StringIO(printed))[["spend_low", "spend_high"]]
    assert_allclose(np.transpose(model.predict_interval(customers, 0.8)), expected, rtol=1e-4)
    scores = json.loads(command("eval", "model.moonlet", "table.csv", "--json"))["scores"]
    assert model.evaluate(customers)["scores"] == pytest.approx(scores)
    importance = model.feature_importance(inputs(customers), customers.spend)
    assert set(list(importance)[:2]) == {"member", "balance"}
    assert "balance" in model.summary()


def test_export_writes_the_commands_header(customers, classifier, command, tmp_path):
    classifier.save(tmp_path / "model.moonlet")
    command("export", "model.moonlet", "-o", "churn.h")
    expected = (tmp_path / "churn.h").read_text()
    assert classifier.export(tmp_path / "other.h", name="churn")["flash_bytes"] > 0
    assert (tmp_path / "other.h").read_text() == expected
    report = classifier.export(tmp_path / "small.h", int8=True, calibrate=customers, y="churn")
    assert report["int8_scores"]["accuracy"] == pytest.approx(
        classifier.score(customers, customers.churn), abs=0.03
    )


def test_report_is_a_page_in_which_text_stays_text(customers, classifier, tmp_path):
    classifier.report(customers, path=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "leaves" in page
    assert page.count("</script>") == len(re.findall("<script[ >]", page))


def test_numbered_columns_are_found_by_number_and_a_mask_makes_gaps(numbers):
    frame = pd.DataFrame(numbers[0])
    model = TabularRegressor(preset="plain").fit(frame.mask(frame > 2), numbers[1]["value"])
    expected = model.predict(frame.mask(frame > 2).iloc[:, ::-1])
    assert_array_equal(model.predict(np.ma.masked_greater(numbers[0], 2)), expected)


def test_progress_and_notes_are_shown_only_when_asked_for(customers, capsys, monkeypatch):
    monkeypatch.setattr("moonlet._progress._SECONDS_BETWEEN_DRAWS", 0)
    TabularClassifier(preset="plain").fit(inputs(customers), customers.churn)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    TabularClassifier(preset="plain", hidden=(300, 300)).fit(inputs(customers), customers.churn)
    assert re.search(r"\r\[[#.]+\] +\d+%.*\rLeft out 'customer_id'", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("kind", "target", "method"),
    [(TabularClassifier, "churn", "predict_proba"), (TabularRegressor, "spend", "predict")],
)
def test_the_jacobian_agrees_with_finite_differences(customers, kind, target, method):
    model = kind(preset="plain", activation="tanh").fit(inputs(customers), customers[target])
    rows, predict = customers.iloc[:40, ::-1], getattr(model, method)
    slopes = dict(zip(rows, np.moveaxis(model.jacobian(rows), 2, 0), strict=True))
    for name, step in (("age", 0.1), ("balance", 1)):
        above, below = (predict(rows.assign(**{name: rows[name] + s})) for s in (step, -step))
        expected = (above - below).reshape(40, -1) / (2 * step)
        assert_allclose(slopes[name], expected, atol=0.01 * abs(expected).max())
        assert expected.any()
    assert not any(slopes[name].any() for name in ("country", "customer_id", "churn"))


def test_a_stopped_fit_resumes_to_the_same_bytes(customers, tmp_path, monkeypatch, capsys):
    folder = tmp_path / "run"

    def fit(seed=0, **options):
        model = TabularClassifier(
            preset="plain", hidden=128, batch=4, epochs=20, threads=1, seed=seed
        )
        model.fit(inputs(customers), customers.churn, **options).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    def stop_once_saved(*_):
        if folder.exists():
            raise KeyboardInterrupt
        time.sleep(0.1)  # So that the next report is due.

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("moonlet._progress.ProgressBar.show", stop_once_saved)
        fit(checkpoint=folder, checkpoint_every=0)
    with pytest.raises(ValueError, match=r"had no `seed`.*or delete the folder"):
        fit(seed=1, checkpoint=folder)
    assert fit(checkpoint=folder) == fit()
    assert not folder.exists()
    said = capsys.readouterr().err
    assert "Resuming from" in said and "--" not in said


def test_scoring_takes_the_commands_options(classifier, customers, command, tmp_path):
    classifier.save(tmp_path / "model")
    customers.to_csv(tmp_path / "rows.csv", index=False)
    expected = json.loads(command("eval", "model", "rows.csv", "--weight", "spend", "--json"))
    found = classifier.evaluate(customers, weight="spend", importance=0)
    assert found["scores"] == pytest.approx(expected["scores"]) and not found["importance"]
    assert classifier.describe() == json.loads(command("summary", "model", "--json"))
    pages = set()
    for options in ({}, {"weight": "spend"}, {"importance": 0}):
        classifier.report(customers, path=tmp_path / "page", **options)
        pages.add((tmp_path / "page").read_text())
    assert len(pages) == 3
