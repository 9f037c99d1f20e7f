"""The files of the portable core."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCE_ROOT = ROOT / "src"
FOLDERS = ("base", "kernels", "kernels/portable", "nn", "nn/portable", "train")


def core_files() -> list[Path]:
    library = SOURCE_ROOT / "moonlet"
    files = [path for folder in FOLDERS for path in (library / folder).glob("*.?pp")]
    return sorted([library / "moonlet.hpp", *files])
