"""Runs each page's code blocks in order, by the rules in docs/contributing.md."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pages import PAGES, ROOT, tokens

EXCUSED = re.compile(r"(#|//) Not run in CI: \w")
FILE_NAME = re.compile(r"(?:#!.*\n)?(?:#|//) ([\w-]+\.\w+)\n")
COMPILERS = {
    "c": "cc -std=c99 -Wall -Werror blocks.c -lmoonlet_c -lm",
    "cpp": "c++ -std=c++20 blocks.cpp $(pkg-config --cflags --libs moonlet)",
}


def shell(script, place, may_fail=False):
    # This test is part of `./run test`.
    script = re.sub(r"^\./run test\b.*", "", script, flags=re.MULTILINE)
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert (done.returncode != 0) == may_fail, f"{place}:\n{script}\n{done.stdout}"
    return done.stdout


def console(transcript, place):
    """Each line that is shown must be printed, in that order; `...` stands for any text."""
    for step in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        output = shell(command, place, may_fail=any(s.startswith("moonlet: ") for s in shown))
        printed = (" ".join(line.split()) for line in output.splitlines())
        for line in shown:
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            if pattern not in ("", ".*"):
                assert any(re.fullmatch(pattern, p) for p in printed), f"{place}: {line}\n{output}"


def program(blocks, page):
    """The statements of one main(). A block may declare a name again."""
    includes, body = [], []
    for line, code in blocks:
        includes += re.findall(r"^#include .*", code, re.MULTILINE)
        body += ["{", f'#line {line} "{page}"', re.sub(r"(?m)^#include .*", "", code)]
    return "\n".join([*includes, "int main() {", *body, "}" * len(blocks), "}"])


def run_page(page):
    names, statements = {"__name__": "__main__"}, {}
    for token in tokens(page):
        if token.type not in ("fence", "code_block") or EXCUSED.search(token.content):
            continue
        code, language, line = token.content, token.info, token.map[0] + 2
        place = f"{page}:{line}"
        if named := FILE_NAME.match(code):
            assert page.read_text().count(named[1]) > 1 or named[1] == "CMakeLists.txt", place
            Path(named[1]).write_text(code)
        elif language == "sh":
            shell(code, place)
        elif language == "console":
            console(code, place)
        elif language == "python":
            exec(compile("\n" * (line - 1) + code, page, "exec"), names)
        elif language == "json":
            json.loads(code)
        elif language in COMPILERS:
            statements.setdefault(language, []).append((line, code))
        else:
            assert language == "text", f"{place}: fence this block, and name its language"
    for language, blocks in statements.items():
        Path(f"blocks.{language}").write_text(program(blocks, page))
        shell(f"{COMPILERS[language]} -o blocks; ./blocks", page)


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    subprocess.run([sys.executable, ROOT / "examples/samples.py"], cwd=folder, check=True)
    for name in ("run", "examples"):
        (folder / name).symlink_to(ROOT / name)
    return folder


@pytest.fixture(autouse=True)
def folder(samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "page", symlinks=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_blocks_run(page):
    run_page(page)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "moonlet predict absent.moonlet new.csv\ntrue"),
        ("console", "$ moonlet --version\nmoonlet -1"),
        ("python", "assert False"),
        ("c", "return 1;"),
        ("", "true"),
    ],
)
def test_a_wrong_block_fails(language, code):
    Path("page.md").write_text(f"```{language}\n{code}\n```\n")
    with pytest.raises(AssertionError):
        run_page(Path("page.md"))
