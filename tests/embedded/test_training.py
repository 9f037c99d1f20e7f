"""The library's Trainer on emulated chips. With -s, the figures of the manual are printed."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from embedded.core import ROOT
from embedded.rig import M0, M4F, build, build_core

PROGRAMS = Path(__file__).parent / "programs"
DOUBLE_ARITHMETIC = re.compile(r"__aeabi_(c?d[a-z]|d2|\w+2d)\w*")
WAYS = ("step(sample, label)", "step(Dataset)", "fit")


def moonlet(arguments, folder):
    command = [os.environ["MOONLET_COMMAND"], *arguments.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    table = (ROOT / "src/moonlet/table/iris.cpp").read_text()
    rows = re.findall(r"\{\d+, \d+, \d+, \d+\}", table)
    assert len(rows) == 150
    (folder / "iris_rows.h").write_text(
        f"const float kIris[150][4] = {{{', '.join(rows)}}};\n"
        f"const int32_t kSpecies[150] = {{{', '.join(str(row // 50) for row in range(150))}}};\n"
    )
    return lambda chip, source, *flags: build(
        chip, [source], folder, [f"-I{folder}", *flags], build_core(chip)
    )


def test_the_quick_start_runs_unchanged(firmware):
    program = firmware(M4F, ROOT / "examples/quick_start.cpp")
    text = program.run().text  # It exits with 1 unless it has learnt.
    print("\nquick start:", program.flash_bytes(), "bytes of flash")
    assert "Sequential model  (6 layers)" in text
    assert "Total parameters: 243" in text
    assert any(map(DOUBLE_ARITHMETIC.fullmatch, program.symbols()))  # Its own printf has one.


@pytest.mark.parametrize("chip", [M0, M4F], ids=lambda chip: chip.name)
def test_learns_iris_without_a_double(firmware, chip):
    program = firmware(chip, PROGRAMS / "iris_folds.cpp")
    right = sum(program.run().integers("right"))
    print(f"\n{chip.name}: {right} of 150 held-out rows; {program.flash_bytes()} bytes of flash")
    assert right >= 0.93 * 150
    assert not list(filter(DOUBLE_ARITHMETIC.fullmatch, program.symbols()))
    assert program.flash_bytes() <= 84 * 1024


def test_goes_on_from_a_model_of_the_host(firmware, tmp_path):
    rows = (f"{1000 + 5 * i},{'abc'[i % 3]},{150.5 + i / 2 + 20 * (i % 3)}" for i in range(200))
    (tmp_path / "oven.csv").write_text("\n".join(["watts,shelf,degrees", *rows]))
    for step in ("train oven.csv --preset plain --hidden 16,8", "export oven.moonlet -o oven.h"):
        moonlet(step, tmp_path)
    report = firmware(M4F, PROGRAMS / "from_host.cpp", f"-I{tmp_path}").run()
    exported = report.floats("exported")
    assert exported[0] == pytest.approx(170.5, abs=5)
    assert report.floats("before") == pytest.approx(exported, rel=1e-5)
    assert report.floats("after") == pytest.approx([value + 40 for value in exported], abs=2)
    assert report.integer("allocations") == 0


@pytest.mark.parametrize(
    ("sizes", "most_instructions", "most_for_numbers", "most_bytes"),
    [("4,16,8,3", 10_000, 3072, 4096), ("64,64,32,10", 200_000, 82_000, 82_000)],
)
def test_an_adam_step_keeps_to_its_budget(
    firmware, sizes, most_instructions, most_for_numbers, most_bytes
):
    report = firmware(M4F, PROGRAMS / "adam_step.cpp", f"-DLAYER_SIZES={sizes}").run()
    instructions = report.integers("instructions")
    numbers, objects = report.integer("numbers"), report.integer("objects")
    totals = []
    for way, count, heap, stack in zip(
        WAYS, instructions, report.integers("heap"), report.integers("stack"), strict=True
    ):
        totals.append(numbers + objects + heap + stack)
        print(f"\n{sizes} {way}: {count} instructions; {totals[-1]} bytes:", end=" ")
        print(f"{numbers=} {objects=} {heap=} {stack=}", end="")
    assert report.integers("allocations") == [0, 0, 0]
    assert max(instructions) <= most_instructions
    assert numbers <= most_for_numbers
    assert totals[0] <= most_bytes
