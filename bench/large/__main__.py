"""Compares training from a temporary file with training in memory."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

TARGET = 1.3
MORE_EPOCHS = 8


def write_csv(path: Path, columns: dict[str, np.ndarray]) -> list[str]:
    """Sorted by the last column."""
    order = np.argsort(list(columns.values())[-1], kind="stable")
    with path.open("w") as file:
        file.write(",".join(columns) + "\n")
        for part in np.array_split(order, 100):
            rows = zip(*(map(str, cells[part].tolist()) for cells in columns.values()), strict=True)
            file.writelines(",".join(row) + "\n" for row in rows)
    return [str(path)]


def numbers(folder: Path, rows: int, random: np.random.Generator) -> list[str]:
    x = random.normal(size=(20, rows)).round(4)
    score = x[0] * x[1] + np.sin(2 * x[2]) + 0.5 * random.normal(size=rows)
    label = np.array(["high", "low", "middle"])[np.digitize(score, [-0.6, 0.6])]
    return write_csv(folder / "numbers.csv", {f"x{i}": x[i] for i in range(20)} | {"label": label})


def mixed(folder: Path, rows: int, random: np.random.Generator) -> list[str]:
    x = random.normal(size=(8, rows)).round(3)
    columns = {f"x{i}": x[i] for i in range(8)}
    score = x[0] * x[1] + 0.5 * random.normal(size=rows)
    for count in (3, 10, 30, 100):
        codes = random.integers(0, count, rows)
        columns[f"kind{count}"] = np.array([f"kind-{i}" for i in range(count)])[codes]
        score += 0.5 * random.normal(size=count)[codes]
    return write_csv(folder / "mixed.csv", columns | {"label": np.where(score > 0, "yes", "no")})


def pixels(folder: Path, rows: int, random: np.random.Generator) -> list[str]:
    labels = np.sort(random.integers(0, 10, rows // 5))
    images = random.integers(0, 240, (len(labels), 784), dtype=np.uint8)
    images += random.integers(0, 16, (10, 784), dtype=np.uint8)[labels]
    np.save(folder / "pixels.npy", images)
    np.save(folder / "labels.npy", labels)
    return [str(folder / "pixels.npy"), "--labels", str(folder / "labels.npy")]


Writer = Callable[[Path, int, np.random.Generator], list[str]]
CASES: dict[str, tuple[Writer, str]] = {
    "numbers": (numbers, "--preset plain"),
    "tiny": (numbers, "--preset plain --hidden 16"),
    "mixed": (mixed, "--preset plain"),
    "pixels": (pixels, "--preset plain"),
}


class Run(NamedTuple):
    seconds: float
    megabytes: float
    accuracy: float


def train(arguments: list[str], model: Path) -> Run:
    # A child of this process would count our memory as its own.
    command = ["/usr/bin/time", "-f", "%M", os.environ["MOONLET_COMMAND"], "train", *arguments]
    start = time.perf_counter()
    done = subprocess.run(
        [*command, "--json", "-o", str(model)], check=True, text=True, capture_output=True
    )
    seconds = time.perf_counter() - start
    if ("temporary file" in done.stderr) != ("--memory" in arguments):
        raise SystemExit("The rows were not where they should be. Change --rows or --memory.")
    accuracy = json.loads(done.stdout)["scores"]["accuracy"]
    return Run(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6, accuracy)


def measure(arguments: list[str], model: Path, repeats: int) -> tuple[float, str]:
    """An epoch's time is the difference between a longer and a shorter run."""
    short, long = (
        min(train([*arguments, "--epochs", str(epochs)], model) for _ in range(repeats))
        for epochs in (1, 1 + MORE_EPOCHS)
    )
    epoch = (long.seconds - short.seconds) / MORE_EPOCHS
    return (
        epoch,
        f"{short.seconds - epoch:8.2f}{epoch:8.3f}{long.megabytes:6.0f}{long.accuracy:9.3f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench large", description=__doc__)
    parser.add_argument("--only", choices=CASES, action="append", help="one case")
    parser.add_argument("--rows", type=int, default=2_000_000, help="a fifth as many for pixels")
    parser.add_argument("--memory", default="90M")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--repeats", type=int, default=1, help="the fastest counts; 0 only writes")
    parser.add_argument("--folder", type=Path, help="keeps the files here, and uses them again")
    options = parser.parse_args()

    titles = f"{'ready s':>8}{'epoch s':>8}{'MB':>6}{'accuracy':>9}"
    print(f"{'':16}{'in memory':>31}{'--memory ' + options.memory:>31}")
    print(f"{'case':8}{'file MB':>8}{titles}{titles}  epochs, target {TARGET}x")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)) / str(options.rows)
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.only or CASES:
            write, preset = CASES[name]
            listing = folder / f"{write.__name__}.json"
            if not listing.exists():
                listing.write_text(
                    json.dumps(write(folder, options.rows, np.random.default_rng(0)))
                )
            if options.repeats == 0:
                continue
            data = json.loads(listing.read_text())
            arguments = [*data, *preset.split(), "--threads", options.threads]
            model = Path(scratch, "model.moonlet")
            in_memory, first = measure(arguments, model, options.repeats)
            on_disk, second = measure(
                [*arguments, "--memory", options.memory], model, options.repeats
            )
            ratio = on_disk / in_memory
            print(
                f"{name:8}{Path(data[0]).stat().st_size / 1e6:8.0f}{first}{second}"
                f"{ratio:7.2f}x  {'met' if ratio <= TARGET else 'MISSED'}",
                flush=True,
            )


if __name__ == "__main__":
    main()
