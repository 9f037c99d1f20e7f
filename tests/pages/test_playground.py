import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def playground(visit):
    def open_page(fragment="", **settings):
        settings.setdefault("reduced_motion", "reduce")
        page = visit(ROOT / "build/playground.html", fragment, **settings)
        settle(page)
        return page

    return open_page


def settle(page):
    expect(page.locator(".view:visible")).to_have_attribute("data-training", "false")


def number(page, selector):
    return float(page.inner_text(selector).rstrip("%").replace(",", ""))


def choose(page, name, value):
    page.locator(f"label:has([name={name}][value={value}])").click()
    settle(page)


def slide(page, name, value):
    page.locator(f"[name={name}]").fill(str(value))
    settle(page)


def picture(page, selector):
    return page.locator(selector).evaluate("canvas => canvas.toDataURL()")


def weights(page):
    return page.evaluate("[...latest.frame.parameters]")


def test_it_opens_on_three_networks_and_one_click_moves_between_them(playground):
    page = playground(reduced_motion="no-preference")
    expected = [(3, 80, 89), (13, 92, 100), (337, 99, 100)]
    pictures = set()
    for card, (parameters, low, high) in zip(page.locator(".preset").all(), expected, strict=True):
        card.click()
        settle(page)
        expect(card).to_have_attribute("aria-pressed", "true")
        expect(card).to_contain_text(f"{parameters} parameters")
        expect(card).to_contain_text(page.inner_text("#accuracy"))
        assert number(page, "#parameters") == parameters
        assert low <= number(page, "#accuracy") <= high
        pictures.add(picture(page, "#plane"))
    assert len(pictures) == 3


def test_every_shape_is_solved_in_300_epochs(playground):
    page = playground()
    for shape in ["xor", "circles", "spirals"]:
        choose(page, "data", shape)
        assert number(page, "#epoch") == 300
        assert number(page, "#accuracy") >= 97


def test_the_boundary_and_the_units_are_those_of_the_weights(playground):
    page = playground("depth=1&width=3&activation=tanh&epochs=20")
    p = np.array(weights(page))

    def units(side):
        places = 3 * ((2 * np.arange(side) + 1) / side - 1)
        grid = np.stack(np.meshgrid(places, -places), axis=-1).reshape(-1, 2)
        return np.tanh(grid @ p[:6].reshape(2, 3) + p[6:9])

    shown = page.evaluate("latest.frame.units.map(({values}) => [...values])")
    np.testing.assert_allclose(shown, units(32).T, atol=1e-4)
    logits = page.evaluate("[...latest.frame.logits.values]")
    np.testing.assert_allclose(logits, units(100) @ p[9:12] + p[12], atol=1e-4)


def test_the_identity_keeps_the_boundary_a_line_at_any_depth(playground):
    page = playground("depth=6&epochs=40")
    page.select_option("[name=activation]", label="Identity")
    settle(page)
    logits = np.reshape(page.evaluate("[...latest.frame.logits.values]"), (100, 100))
    assert np.ptp(logits) > 1
    for axis in (0, 1):
        assert np.ptp(np.diff(logits, axis=axis)) < 1e-3
    assert number(page, "#accuracy") < 90


def test_reset_step_play_and_pause_and_a_link_to_the_result(playground):
    page = playground("data=spirals")
    page.click("#reset")
    expect(page.locator("#epoch")).to_have_text("0")
    first_loss = number(page, "#train-loss")
    for epoch in ["1", "2"]:
        page.click("#step")
        expect(page.locator("#epoch")).to_have_text(epoch)
    settle(page)
    page.click("#play")
    while number(page, "#epoch") < 100:
        expect(page.locator("#play")).to_have_text("Pause")
    page.click("#play")
    settle(page)
    assert number(page, "#train-loss") < first_loss / 2
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#share")
    expect(page.locator("#share")).to_have_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")
    assert f"epochs={number(page, '#epoch'):.0f}" in link
    assert weights(playground(link.split("#")[1])) == weights(page)


def test_every_setting_changes_what_is_learnt(playground):
    page = playground("epochs=3")
    seen = [weights(page)]
    for name in ["activation", "optimizer"]:
        for option in page.locator(f"[name={name}] option").all()[1:]:
            page.select_option(f"[name={name}]", option.get_attribute("value"))
            settle(page)
            seen.append(weights(page))
    for act in [
        lambda: page.select_option("[name=rate]", "0.001"),
        lambda: page.click("#reseed"),
        lambda: slide(page, "noise", 40),
        lambda: slide(page, "width", 24),
        lambda: slide(page, "depth", 6),
    ]:
        act()
        settle(page)
        seen.append(weights(page))
    assert len(set(map(tuple, seen))) == len(seen) == 14


def test_it_says_when_training_diverges_and_recovers(playground):
    page = playground("depth=6&activation=linear&optimizer=momentum&rate=3&epochs=50")
    expect(page.locator("#caption")).to_contain_text("diverged")
    page.select_option("[name=rate]", "0.001")
    settle(page)
    assert number(page, "#epoch") == 50


def test_a_damaged_link_falls_back_on_what_exists(playground):
    page = playground("depth=99&width=-4&data=<b>&activation=x&rate=7&epochs=2&points=%&view=")
    assert number(page, "#parameters") == 48 + 5 * 272 + 17
    expect(page.locator("[name=data][value=moons]")).to_be_checked()


def test_points_of_ones_own_by_touch_and_by_keyboard(playground):
    page = playground("data=own", phone=True)
    expect(page.locator("#accuracy")).to_have_text("–")
    page.tap("#plane", position={"x": 60, "y": 60})
    choose(page, "brush", "ochre")
    page.focus("#plane")
    for key in ["ArrowRight"] * 5 + ["Enter", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    page.click("#undo")
    settle(page)
    [points] = page.evaluate("latest.job.sets")
    assert points["labels"] == [1, 0]
    np.testing.assert_allclose(points["places"], [-1.84, 1.84, 1.5, 0], atol=0.05)
    expect(page.locator("#accuracy")).to_have_text("100.0%")


def test_the_keyboard_enlarges_a_unit_and_the_theme_follows_the_system(playground):
    page = playground("epochs=5", color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    dark = picture(page, "#plane")
    page.focus("#network")
    for key in ["ArrowRight", "ArrowRight", "ArrowDown"]:
        page.keyboard.press(key)
    expect(page.locator("#caption")).to_contain_text("Unit 2 of hidden layer 2")
    unit = picture(page, "#plane")
    page.click("#theme")
    expect(page.locator("#caption")).not_to_contain_text("Unit 2")
    assert len({dark, unit, picture(page, "#plane")}) == 3


def test_a_wider_layer_fits_a_curve_better_and_its_pieces_add_up(playground):
    page = playground()
    choose(page, "view", "curve")
    errors = []
    for units in [2, 8, 32]:
        slide(page, "units", units)
        errors.append(number(page, "#curve-error"))
    assert errors[0] > 3 * errors[1] > 9 * errors[2]
    pieces, fitted, bias, truth = page.evaluate(
        """(({fit}) => [fit.pieces.map((piece) => [...piece]), [...fit.fitted],
                        fit.parameters.at(-1), curveHeights(state.curve)])(latestCurve)"""
    )
    np.testing.assert_allclose(np.sum(pieces, axis=0) + bias, fitted, atol=1e-4)
    assert np.sqrt(np.mean(np.subtract(fitted, truth) ** 2)) == pytest.approx(errors[2], abs=1e-4)
    whole = picture(page, "#fit")
    slide(page, "added", 10)
    assert picture(page, "#fit") != whole


def test_a_drawn_curve_is_fitted(playground):
    page = playground("view=curve&units=12")
    box = page.locator("#fit").bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 0.75 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 0.25 * box["height"], steps=4)
    page.mouse.up()
    settle(page)
    expect(page.locator("[name=curve][value=own]")).to_be_checked()
    fitted = page.evaluate("[...latestCurve.fit.fitted]")
    np.testing.assert_allclose(fitted, np.linspace(-0.5, 0.5, 128), atol=0.03)


DRIVER = """
#include <cstdio>
int main() {{
  const float x[] = {{{x}}};
  const {kind} y[] = {{{y}}};
  MLP model = learn(x, y, std::size(y));
  for (const float weight : model.parameters()) std::printf("%g ", weight);
}}
"""


@pytest.mark.parametrize(
    ("fragment", "kind", "learnt"),
    [
        ("width=5&activation=tanh&optimizer=momentum&epochs=30&seed=4", "int", "latest.frame"),
        ("view=curve&curve=bump&units=3", "float", "latestCurve.fit"),
    ],
)
def test_the_listings_run_and_the_cpp_learns_the_same_weights(
    playground, command, tmp_path, fragment, kind, learnt
):
    page = playground(fragment)
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / "data.csv")
    data = np.loadtxt(tmp_path / "data.csv", delimiter=",", skiprows=1)

    def run(*words):
        return subprocess.run(words, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout

    x, y = (",".join(f"{v:.9g}" for v in part.flat) for part in (data[:, :-1], data[:, -1]))
    source = page.inner_text("#cpp") + DRIVER.format(x=x, y=y, kind=kind)
    (tmp_path / "main.cpp").write_text(source)
    folders = ["train", "nn", "kernels", "runtime", "base"]
    libraries = [command.parent / f"libmoonlet_{folder}.a" for folder in folders]
    run("g++", "-std=c++20", f"-I{ROOT}/src", "main.cpp", *libraries, "-lhwy")
    native = np.array(run("./a.out").splitlines()[-1].split(), dtype=float)
    np.testing.assert_allclose(native, page.evaluate(f"[...{learnt}.parameters]"), atol=0.02)

    # The Python tests hold our estimators to scikit-learn's, which need no build.
    script = page.inner_text("#python").replace("from moonlet", "from sklearn.neural_network")
    assert float(run(sys.executable, "-W", "ignore", "-c", script)) > 0.8
