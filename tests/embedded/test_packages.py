"""The ESP-IDF and Arduino packages: each manifest under its own tool, and the examples run."""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest
from idf_component_tools.manager import ManifestManager
from platformio.package.manifest.parser import ManifestParserFactory
from platformio.package.manifest.schema import ManifestSchema
from platformio.package.pack import PackagePacker

from embedded.core import ROOT
from embedded.package import version
from embedded.rig import M4F, Firmware
from embedded.rig.firmware import support_objects

MOCKS = Path(__file__).parent / "mocks"
CACHE = "ccache " if shutil.which("ccache") else ""


def call(*command, status=0, **options):
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def generate(output, status=0):
    arguments = ["--command", os.environ["MOONLET_COMMAND"], "--url", "https://example.org/"]
    module = [sys.executable, "-m", "embedded.package"]
    return call(*module, *arguments, "-o", output, cwd=ROOT, status=status)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    output = tmp_path_factory.mktemp("firmware")
    generate(output)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCACHE_BASEDIR", str(output.parent))  # So that later runs find these objects.
        yield output


def check_inference(text):
    assert text.splitlines() == ["Self-test passed", "versicolor"]


def check_learning(run, flash):
    """Starts the firmware three times: new, after learning, and with damaged flash."""
    first = run()
    before, after = map(int, re.findall(r"Right, of 12: (\d+)", first))
    assert before <= 10 and after == 12 and "Learnt and saved" in first
    assert run().splitlines() == ["Restored", "Right, of 12: 12"]
    saved = bytearray(flash.read_bytes())
    assert saved[-4:] == struct.pack("<I", zlib.crc32(saved[:-4]))
    saved[100] ^= 1
    flash.write_bytes(saved)
    assert run() == first


def test_replaces_only_its_own_folders(tmp_path):
    generate(tmp_path)
    generate(tmp_path)
    (tmp_path / "esp-idf/moonlet/.generated-by-moonlet").unlink()
    assert "in the way" in generate(tmp_path, status=1)
    assert (tmp_path / "esp-idf/moonlet/CMakeLists.txt").exists()


def test_the_component_manager_packs_the_component(packages, tmp_path):
    component = packages / "esp-idf/moonlet"
    for manifest in component.rglob("idf_component.yml"):
        ManifestManager(manifest, "moonlet").load()
    pack = ["component", "pack", "--name", "moonlet", "--dest-dir", tmp_path]
    environment = {**os.environ, "IDF_COMPONENT_CACHE_PATH": str(tmp_path / "cache")}
    text = call(
        sys.executable, "-m", "idf_component_manager", *pack, cwd=component, env=environment
    )
    assert "invalid" not in text.lower() and "unknown" not in text.lower()
    with tarfile.open(tmp_path / f"moonlet_{version()}.tgz") as archive:
        names = {os.path.normpath(name) for name in archive.getnames()}
    assert {"src/moonlet/moonlet.hpp", "examples/learn/main/iris.h", "LICENSE"} <= names


def test_platformio_packs_the_library(packages, tmp_path, monkeypatch):
    # PlatformIO would download the list of licences.
    licences = {"licenses": [{"licenseId": "MIT"}]}
    monkeypatch.setattr(ManifestSchema, "load_spdx_licenses", staticmethod(lambda: licences))
    monkeypatch.setenv("PLATFORMIO_CORE_DIR", str(tmp_path))
    library = packages / "arduino/moonlet"
    for name in ("library.json", "library.properties"):
        parsed = ManifestParserFactory.new_from_file(str(library / name)).as_dict()
        manifest = ManifestSchema().load_manifest(parsed)
        assert (manifest["name"], manifest["version"]) == ("moonlet", version())
    assert (
        library / "src" / json.loads((library / "library.json").read_text())["headers"]
    ).exists()
    with tarfile.open(PackagePacker(str(library)).pack(str(tmp_path))) as archive:
        assert {"src/moonlet.h", "examples/Learn/Learn.ino"} <= set(archive.getnames())


def test_library_properties_follows_the_specification(packages):
    lines = (packages / "arduino/moonlet/library.properties").read_text().splitlines()
    fields = dict(line.split("=", 1) for line in lines)
    for required in ("name", "version", "author", "maintainer", "sentence", "paragraph", "url"):
        assert fields[required]
    assert re.fullmatch(r"\d+\.\d+\.\d+", fields["version"])
    assert not fields["paragraph"].startswith(fields["sentence"])
    assert (packages / "arduino/moonlet/src" / fields["includes"]).exists()


@pytest.fixture
def arduino(packages, tmp_path, monkeypatch):
    """Builds an example from the archive with Arduino's own builder, for the emulated M4F."""
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(packages / "moonlet-arduino.zip") as archive:
        archive.extractall("libraries")
    shutil.copytree(MOCKS / "arduino", "hardware/mock/arm")
    compiler = " ".join([M4F.tools + "g++", *M4F.flags])
    support = " ".join(map(str, support_objects(M4F, tmp_path)))

    def build(example, standard, status=0):
        Path("build").mkdir()
        text = call(
            *("arduino-builder", "-compile", "-fqbn", "mock:arm:m4f", "-tools", "/usr/bin"),
            *("-hardware", "/usr/share/arduino-builder", "-hardware", tmp_path / "hardware"),
            *("-libraries", tmp_path / "libraries", "-build-path", tmp_path / "build"),
            *("-prefs", f"compiler={CACHE}{compiler}", "-prefs", f"standard=-std={standard}"),
            *("-prefs", f"linker={compiler} {' '.join(M4F.link_flags)} {support}"),
            tmp_path / f"libraries/moonlet/examples/{example}/{example}.ino",
            status=status,
        )
        assert status != 0 or "WARNING" not in text
        return text if status else Firmware(M4F, tmp_path / "build/sketch.elf")

    return build


def test_arduino_infers_with_an_old_standard(arduino):
    check_inference(arduino("Infer", "gnu++11").run().text)


def test_arduino_learns(arduino, tmp_path):
    firmware = arduino("Learn", "gnu++20")
    check_learning(lambda: firmware.run().text, tmp_path / "flash.bin")


def test_arduino_says_what_learning_needs(arduino):
    assert "compile with -std=gnu++20" in arduino("Learn", "gnu++17", status=1)


def build_for_idf(example, folder):
    environment = {**os.environ, "IDF_PATH": str(MOCKS / "esp-idf")}
    launcher = f"-DCMAKE_CXX_COMPILER_LAUNCHER={CACHE.strip()}"
    call("cmake", "-G", "Ninja", "-S", example, "-B", folder, launcher, env=environment)
    call("cmake", "--build", folder)
    return lambda: call(folder / "app", cwd=folder)


def test_idf_infers(packages, tmp_path):
    check_inference(build_for_idf(packages / "esp-idf/moonlet/examples/infer", tmp_path)())


def test_idf_learns(packages, tmp_path):
    run = build_for_idf(packages / "esp-idf/moonlet/examples/learn", tmp_path)
    check_learning(run, tmp_path / "flash.bin")
