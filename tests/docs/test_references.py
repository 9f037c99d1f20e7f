"""The references, the man page and the completions, against what the product offers."""

import os
import pty
import re
import select
import subprocess

import pytest
from pages import PAGES, ROOT

import moonlet

OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def options():
    """Those of each command, as its --help lists them."""
    commands = re.findall(r"^  (\w+) ", output("moonlet", "--help"), re.MULTILINE)
    assert "train" in commands
    listed = re.compile(r"^ +(?:-\w, ?)? *(--[\w-]+)", re.MULTILINE)
    return {c: set(listed.findall(output("moonlet", c, "--help"))) - {"--help"} for c in commands}


def test_the_reference_has_each_commands_options(options):
    parts = re.split(r"^## (.*)", (ROOT / "docs/command-line.md").read_text(), flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    for command, offered in options.items():
        described = OPTION.findall(sections[command] + sections["Shared options"])
        assert not offered - set(described), command


def test_the_manual_has_no_option_that_is_gone(options):
    offered = set().union(*options.values(), ["--help", "--version"])
    for name in ("command-line.md", "input.md"):
        text = re.sub(r"(\./run|cmake) .*", "", (ROOT / "docs" / name).read_text())
        assert not set(OPTION.findall(text)) - offered, name
    for page in PAGES:
        for command, rest in re.findall(r"`moonlet (\w+) ([^`]*)`", page.read_text()):
            assert set(OPTION.findall(rest)) <= options.get(command, offered), page.name


def test_the_python_reference_has_every_public_name():
    text = (ROOT / "docs/python.md").read_text()
    classes = [*moonlet.TabularClassifier.__mro__, *moonlet.TabularRegressor.__mro__]
    ours = [name for c in classes if c.__module__.startswith("moonlet") for name in vars(c)]
    for name in [*moonlet.__all__, *ours]:
        assert name.startswith(("_", "set_")) or re.search(rf"\b{name}\b", text), name


def test_the_c_reference_has_every_function(prefix):
    functions = re.compile(r"\bmoonlet_\w+(?=\()")
    declared = functions.findall((prefix / "include/moonlet/moonlet.h").read_text())
    assert set(functions.findall((ROOT / "docs/c.md").read_text())) == set(declared)


def test_the_man_page(options, prefix):
    text = output("env", "MANWIDTH=900", "man", "--warnings", "-M", prefix / "share/man", "moonlet")
    assert set(OPTION.findall(text)) == set().union(*options.values())
    for command in options:
        assert f"moonlet {command} " in text


def test_the_notices_name_every_library(prefix):
    notices = (prefix / "share/doc/moonlet/NOTICES").read_text().lower()
    sources = (ROOT / "cmake/dependencies.cmake").read_text()
    libraries = re.findall(r"moonlet_(?:fetch|download)\(\w+ [\w-]+/(\w+)", sources)
    assert libraries
    for library in [*libraries, "chart.js", "nanobind"]:
        assert library.lower() in notices


# What is typed before a tab, and the line that results.
COMPLETIONS = {
    "pred": "predict",
    "train --pres": "train --preset",
    "train --preset pl": "train --preset plain",
    "train --preset=b": "train --preset=best",
    "train --json sal": "train --json sales.csv",
    "train --epochs sal": "train --epochs sal",
    "train --valid sal": "train --valid sales.csv",
    "predict -o sal": "predict -o sales.csv",
    "predict m --pr": "predict m --proba",
    "import --activation sil": "import --activation silu",
    "generate z": "generate zsh",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "sales.csv").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc -i", "source {}/bash-completion/completions/moonlet.bash"),
        ("zsh -f -i", "fpath+=({}/zsh/site-functions); autoload compinit; compinit -u -D"),
    ],
)
def test_a_tab_completes(shell, setup, prefix, folder):
    keys, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen(shell.split(), start_new_session=True, **streams)

    def enter(line):
        os.write(keys, line.encode() + b"\n")
        screen = b""
        while not (found := re.search(rb"<<([^%]*?)>>.*READY\$", screen, re.DOTALL)):
            assert select.select([keys], [], [], 300)[0], screen
            screen += os.read(keys, 4096)
        return " ".join(found[1].decode().split())

    try:
        enter(
            setup.format(prefix / "share")
            + """; PS1=READY'$ '; moonlet() { printf '<<%s>>\\n' "$*"; }; moonlet"""
        )
        assert {typed: enter(f"moonlet {typed}\t") for typed in COMPLETIONS} == COMPLETIONS
    finally:
        process.kill()
        process.wait()
        os.close(keys)
        os.close(terminal)


def test_fish_completes(prefix, folder):
    script = prefix / "share/fish/vendor_completions.d/moonlet.fish"
    for typed, expected in COMPLETIONS.items():
        offers = output("fish", "-N", "-c", f"source {script}; complete -C 'moonlet {typed}'")
        words = [line.split("\t")[0] for line in offers.splitlines()]
        assert words[:1] == ([] if typed == expected else [expected.split()[-1]]), typed
