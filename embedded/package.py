"""Writes the ESP-IDF component and the Arduino and PlatformIO library from the portable core."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from embedded.core import ROOT, SOURCE_ROOT, core_files

HERE = Path(__file__).parent
MANIFESTS = ("idf_component.yml", "library.json", "library.properties")
# Left in each package, so that only a folder that was written here is ever replaced.
MARK = ".generated-by-moonlet"


def version() -> str:
    found = re.search(r"project\(moonlet VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert found
    return found[1]


def example_model(command: Path) -> str:
    """The header that the examples include: Iris, trained and exported just now."""
    steps = ("train --preset plain --hidden 16,8 -o iris.moonlet", "export iris.moonlet -o iris.h")
    with tempfile.TemporaryDirectory() as folder:
        for step in steps:
            done = subprocess.run([command, *step.split()], cwd=folder, capture_output=True)
            if done.returncode != 0:
                sys.exit(f"moonlet {step} failed:\n{done.stderr.decode()}")
        return Path(folder, "iris.h").read_text()


def copy_core(source_folder: Path) -> None:
    for path in core_files():
        target = source_folder / path.relative_to(SOURCE_ROOT)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    # Some toolchains look like a host, with exceptions and __unix__, so nothing is left to guess.
    config = source_folder / "moonlet/base/config.hpp"
    forced = "#pragma once\n\n#undef MOONLET_PORTABLE\n#define MOONLET_PORTABLE 1\n"
    config.write_text(config.read_text().replace("#pragma once\n", forced))


def write_package(kind: str, output: Path, model: str, url: str) -> Path:
    package = output / kind / "moonlet"
    if package.exists():
        if not (package / MARK).exists():
            sys.exit(f"{package} is in the way, and was not written by this command. Move it.")
        shutil.rmtree(package)
    shutil.copytree(HERE / kind, package)
    (package / MARK).touch()
    copy_core(package / "src")
    shutil.copyfile(ROOT / "LICENSE", package / "LICENSE")
    shutil.copyfile(HERE / "common/README.md", package / "README.md")
    for manifest in filter(Path.exists, (package / name for name in MANIFESTS)):
        manifest.write_text(
            manifest.read_text().replace("@VERSION@", version()).replace("@URL@", url)
        )
    for example in (package / "examples").iterdir():
        sources = example / "main" if kind == "esp-idf" else example
        (sources / "iris.h").write_text(model)
        if example.name.lower() == "learn":
            shutil.copyfile(HERE / "common/field_samples.h", sources / "field_samples.h")
    return package


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run firmware", description=__doc__)
    parser.add_argument("--command", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build/firmware")
    parser.add_argument("--url", default="", help="the home page, for Arduino's Library Manager")
    arguments = parser.parse_args()
    output = arguments.output.resolve()

    model = example_model(arguments.command.resolve())
    print("ESP-IDF component:", write_package("esp-idf", output, model, arguments.url))
    library = write_package("arduino", output, model, arguments.url)
    print("Arduino and PlatformIO library:", library)
    archive = shutil.make_archive(str(output / "moonlet-arduino"), "zip", library.parent, "moonlet")
    print("The same, for Sketch > Include Library > Add .ZIP Library:", archive)
    if not arguments.url:
        print("To publish it in Arduino's Library Manager, add its home page with --url.")


if __name__ == "__main__":
    main()
