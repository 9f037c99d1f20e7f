"""Exported headers on the emulated chips: the host's answers, within the instruction targets."""

import csv
import io
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from embedded.rig import CHIPS, M4F, Report, build
from embedded.rig.chips import HERE as RIG

PROGRAMS = Path(__file__).parent / "programs"
STRICT = ["-pedantic", "-Wdouble-promotion", "-Wshadow", "-Wconversion", "-Werror"]
DOUBLE_ARITHMETIC = re.compile(r"__aeabi_d|__aeabi_f2d|__\w+df[23]$")


def moonlet(folder, *arguments):
    command = [os.environ["MOONLET_COMMAND"], *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, text=True)


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A folder with four models of a table that has gaps and categories, and some rows in C."""
    folder = tmp_path_factory.mktemp("exported")
    rng = random.Random(1)
    rows = []
    for _ in range(400):
        x, y, z = (rng.randrange(-256, 256) / 64 for _ in range(3))
        color = rng.choice(["red", "green", "blue"])
        kind = "up" if x + (color == "red") > 1 else "flat" if y * z > 0 else "down"
        rows.append([x, "" if rng.random() < 0.2 else y, color, z, kind, x * y + z])
    header = ["x", "y", "color", "z", "kind", "level"]
    write_table(folder / "train.csv", [header, *rows])
    write_table(folder / "new.csv", [header, *rows[:12]])

    train = ["train", "train.csv", "--epochs", 15, "--threads", 1, "--hidden", "18,7"]
    classify = [*train, "--target", "kind", "--ignore", "level"]
    regress = [*train, "--target", "level", "--ignore", "kind"]
    moonlet(folder, *classify, "-o", "usual")
    moonlet(folder, *classify, "-o", "plain", "--preset", "plain")
    moonlet(folder, *regress, "-o", "smooth", "--preset", "plain", "--activation", "tanh")
    for name in ("usual", "plain"):
        moonlet(folder, "export", name, "-o", f"{name}.h")
    for name in ("smooth", "plain"):
        moonlet(folder, "export", name, "-o", f"{name}8.h", "--int8", "--calibrate", "train.csv")

    lines = [
        f"{{{x}f, {'NAN' if y == '' else f'{y}f'}, PLAIN_COLOR_{color.upper()}, {z}f}},\n"
        for x, y, color, z, *_ in rows[:12]
    ]
    (folder / "rows.h").write_text(f"static const float rows[][4] = {{\n{''.join(lines)}}};\n")
    return folder


@pytest.fixture(scope="module")
def host(exported):
    sources = [PROGRAMS / "exported_answers.c", PROGRAMS / "host_rig.c"]
    program = exported / "host"
    subprocess.check_call(["cc", f"-I{exported}", f"-I{RIG}", *sources, "-lm", "-o", program])
    return Report(subprocess.check_output([program], text=True))


@pytest.mark.parametrize("chip", CHIPS, ids=lambda chip: chip.name)
def test_chips_give_the_hosts_answers(chip, exported, host, tmp_path):
    flags = ["-std=c99", *STRICT, f"-I{exported}"]
    report = build(chip, [PROGRAMS / "exported_answers.c"], tmp_path, flags).run()
    assert report.integers("wrong") == [0, 0]
    assert report.integer("allocations") == 0
    for name in ("usual", "plain"):
        text = moonlet(exported, "predict", name, "new.csv", "--proba")
        header, *rows = csv.reader(io.StringIO(text))
        wanted = [float(cell) for row in rows for cell in row[1:]]
        assert report.floats(name) == pytest.approx(wanted, abs=1e-5)
    classes = [header.index(f"p_{row[0]}") - 1 for row in rows]
    assert report.integers("class") == classes
    assert report.integers("class8") == host.integers("class8")
    assert report.integers("bits") == host.integers("bits")
    assert len(set(host.integers("bits"))) > 40

    (own,) = tmp_path.glob("*exported_answers.c.o")
    symbols = subprocess.check_output([chip.tools + "nm", own], text=True).splitlines()
    assert not [line for line in symbols if DOUBLE_ARITHMETIC.search(line)]
    assert not [line for line in symbols if re.search(" [bBdD] ", line)], "mutable globals"


@pytest.mark.parametrize(
    ("sizes", "most_float", "most_int8"),
    [((4, 16, 8, 3), 940, 1_150), ((64, 64, 32, 10), 17_500, 12_000)],
)
def test_instructions_on_the_m4f(sizes, most_float, most_int8, tmp_path):
    rng = random.Random(2)
    inputs, *hidden, classes = sizes
    rows = [
        [*(rng.gauss(i % classes == r % classes, 1) for i in range(inputs)), f"c{r % classes}"]
        for r in range(300)
    ]
    write_table(tmp_path / "t.csv", [[*(f"x{i}" for i in range(inputs)), "y"], *rows])
    shape = ["--preset", "plain", "--hidden", ",".join(map(str, hidden))]
    moonlet(tmp_path, "train", "t.csv", *shape, "--epochs", 5, "--threads", 1)
    printed = moonlet(tmp_path, "export", "t.moonlet", "-o", "net.h")
    moonlet(tmp_path, "export", "t.moonlet", "-o", "net8.h", "--int8", "--calibrate", "t.csv")

    report = build(M4F, [PROGRAMS / "exported_costs.c"], tmp_path, [f"-I{tmp_path}"]).run()
    counts = max(report.integers("float")), max(report.integers("int8"))
    print(f"\n{sizes}: {counts[0]} instructions in float, and {counts[1]} in int8")
    assert counts[0] <= most_float
    assert counts[1] <= most_int8
    arrays = int(re.search(r"RAM +(\d+) bytes", printed)[1])
    assert report.integer("stack") <= arrays + 200
