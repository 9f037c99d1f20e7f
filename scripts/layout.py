"""Checks the layout of src/moonlet, or of the folder given: includes, sizes and spelt-out flags."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path, PurePosixPath

# Each may include only those before it.
ORDER = (
    *("base", "kernels", "nn", "train", "moonlet.hpp", "mpi"),
    *("io", "table", "graph", "columns", "tasks", "model", "assess", "fit", "model.hpp"),
    *("formats", "report", "moonlet.h", "c_api"),
)
# These hold their parent's own code for one kind of machine, so they count as part of it.
MACHINES = ("host", "portable", "simd")
# More than this no longer fit on a screen, and seldom have one job.
MOST_FILES = 50
# Comments, raw strings (which hold other languages) and characters are matched only to skip them.
TOKEN = re.compile(r"""//.*|R"(\w*)\((?s:.*?)\)\1"|'\\?.'|"(?P<text>(?:\\.|[^"\\\n])*)["]""")
FLAG = re.compile(r"(?<![\w-])--([a-z][a-z0-9-]+)")

Include = tuple[PurePosixPath, PurePosixPath]


def backward_includes(includes: list[Include]) -> Iterator[str]:
    place = {name: number for number, name in enumerate(ORDER)}
    for file, header in includes:
        own, other = file.parts[0], header.parts[0]
        if own in place and place.get(other, 0) > place[own]:
            yield f"{file} includes {header}, but {other} comes after {own}."


def cycles(edges: dict[Include, list[Include]]) -> Iterator[str]:
    """Names each cycle, with the includes on its weakest edge, which is the easiest to remove."""
    edges = dict(edges)
    while True:
        sorter: TopologicalSorter[PurePosixPath] = TopologicalSorter()
        for start, end in edges:
            sorter.add(end, start)
        try:
            sorter.prepare()
            return
        except CycleError as error:
            cycle = error.args[1]
        weakest = edges.pop(min(pairwise(cycle), key=lambda edge: len(edges[edge])))
        causes = "".join(f"\n  {file} includes {header}" for file, header in weakest)
        yield f"A cycle: {' -> '.join(map(str, cycle))}{causes}"


def folder_of(file: PurePosixPath) -> PurePosixPath:
    return file.parent.parent if file.parent.name in MACHINES else file.parent


def inner_edges(includes: list[Include]) -> dict[Include, list[Include]]:
    """Within each top folder, the includes from folder to folder, and from file to file in one."""
    edges = defaultdict(list)
    for file, header in includes:
        if file.parts[0] == header.parts[0]:
            folders = folder_of(file), folder_of(header)
            edges[(file, header) if folders[0] == folders[1] else folders].append((file, header))
    return edges


def spelt_flags(file: PurePosixPath, source: str) -> Iterator[str]:
    """Texts that name an option as only the command spells it."""
    for token in TOKEN.finditer(source):
        if flag := FLAG.search(token["text"] or ""):
            line = source.count("\n", 0, token.start()) + 1
            yield f'{file}:{line} spells {flag[0]}. Write option("{flag[1]}"): see message.hpp.'


def faults(root: Path) -> Iterator[str]:
    paths = sorted(path for path in root.rglob("*") if path.suffix in (".cpp", ".hpp", ".h"))
    files = [PurePosixPath(path.relative_to(root)) for path in paths]
    includes = [
        (file, PurePosixPath(header))
        for file in files
        for header in re.findall(r'(?m)^#include ["<]moonlet/(.+?)[">]', (root / file).read_text())
    ]
    for name in sorted({file.parts[0] for file in files} - set(ORDER)):
        yield f"{name} has no place in the order. Give it one in scripts/layout.py."
    for file in files:
        yield from spelt_flags(file, (root / file).read_text())
    yield from backward_includes(includes)
    yield from cycles(inner_edges(includes))
    for folder, count in Counter(file.parent for file in files).items():
        if count > MOST_FILES:
            yield f"{folder} has {count} files. Divide it into folders of at most {MOST_FILES}."


if __name__ == "__main__":
    library = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "src/moonlet"
    sys.exit("\n".join(faults(library)) or None)
