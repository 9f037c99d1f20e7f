import csv
import json
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

MARKUP = "</script><img src=x onerror=alert(1)>"
EVERY_REPORT = {"scores", "importance", "learning", "effects", "worst", "network"}


@pytest.fixture
def moonlet(command, tmp_path):
    def run(*words):
        return subprocess.run([command, *words], cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def report(moonlet, visit, tmp_path):
    def open_page(columns, *options, **settings):
        with (tmp_path / "rows.csv").open("w", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        for words in [
            ("train", "rows.csv", "--epochs", "20", "--threads", "1", *options),
            ("report", "rows.moonlet", "rows.csv"),
        ]:
            done = moonlet(*words)
            assert done.returncode == 0, done.stderr
        page = visit(tmp_path / "report.html", **settings)
        assert page.evaluate("Object.keys(Chart.instances).length") > 2
        assert "undefined" not in page.inner_text("main")
        assert "NaN" not in page.inner_text("main")
        return page

    return open_page


def sections(page):
    return set(page.eval_on_selector_all("section", "all => all.map(({id}) => id)"))


def test_two_inputs_get_a_boundary_and_names_stay_text(report, moonlet):
    x, y = np.random.default_rng(1).normal(size=(2, 300))
    labels = np.where(x + y / 4 > 0, MARKUP, "<!--")
    page = report({MARKUP: x, "a&amp;b": y, "<b>label": labels})
    assert sections(page) >= EVERY_REPORT | {"boundary", "confusion", "roc", "calibration"}
    assert page.locator("main img").count() == 0
    assert page.locator(".bars span").all_inner_texts() == [MARKUP, "a&amp;b"]
    expect(page.locator(".notice")).to_contain_text("flatter")

    scores = json.loads(moonlet("eval", "rows.moonlet", "rows.csv", "--json").stdout)
    expect(page.locator("#headline > *").first).to_contain_text(
        f"{scores['scores']['accuracy']:.1%}always the commonest: "
        f"{scores['baseline']['accuracy']:.1%}"
    )
    cells = [int(text or 0) for text in page.locator(".confusion td").all_inner_texts()]
    assert cells == np.ravel(scores["confusion"]).tolist()
    page.click("#theme")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_40_classes_and_300_columns_fit_a_phone(report):
    classes = np.arange(800) % 40
    x = np.random.default_rng(2).normal(size=(300, 800)).round(2)
    x[7] = classes
    columns = {f"a column with a long name {i}": values for i, values in enumerate(x)}
    columns["class"] = [f"class {index}" for index in classes]
    page = report(columns, "--preset", "plain", phone=True)
    assert "boundary" not in sections(page)
    assert page.locator(".confusion tbody tr").count() == 30
    assert page.locator("#parts tbody tr").count() == 40
    assert page.locator(".bars span:visible").count() == 12
    page.click("summary")
    assert page.locator(".bars span:visible").count() == 300


def test_a_regressor_with_two_targets_dates_categories_and_gaps(report):
    random = np.random.default_rng(3)
    days, size = random.integers(0, 900, 400), random.uniform(1, 9, 400).round(1)
    shop = random.choice(["north", "south", "east"], 400)
    price = 10 * size + 30 * (shop == "east") + days / 30 + random.normal(size=400)
    columns = {
        "day": np.datetime64("2021-01-01") + days,
        "size": ["" if row % 50 == 0 else value for row, value in enumerate(size)],
        "shop": shop,
        "price": price,
        "tax": size / 7 + random.normal(size=400) / 10,
    }
    page = report(columns, "--target", "price", "--target", "tax", color_scheme="dark")
    assert sections(page) == EVERY_REPORT | {"fit", "residuals", "coverage", "parts"}
    assert sorted(page.locator("#effects h3").all_inner_texts()) == ["day", "shop", "size"]
    of_price = page.inner_text("#coverage")
    assert "90%" in of_price
    page.select_option("#target", "tax")
    expect(page.locator("#effects")).to_contain_text("predicted “tax”")
    assert page.inner_text("#coverage") != of_price


def test_labels_get_curves_but_no_matrix(report):
    x = np.random.default_rng(4).normal(size=(3, 200))
    columns = {"a": x[0], "b": x[1], "c": x[2], "p": 1 * (x[0] > 0), "q": 1 * (x[1] > x[2])}
    page = report(columns, "--task", "multilabel", "--target", "p", "--target", "q")
    assert sections(page) == EVERY_REPORT | {"roc", "calibration", "parts"}
    assert page.locator("#roc .key span").count() == 2


def test_the_command_keeps_its_inputs_and_leaves_nothing_when_it_fails(moonlet, tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    assert moonlet("train", "--preset", "plain", "-o", "m").returncode == 0
    assert moonlet("report", "m", "other.csv", "-o", "other.csv").returncode != 0
    assert (tmp_path / "other.csv").read_text() == "a,b\n1,2\n"
    assert "no column" in moonlet("report", "m", "other.csv").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "other.csv"]
