import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

HERE = Path(__file__).parent
BUILD = Path(os.environ["MOONLET_COMMAND"]).parent


@pytest.mark.parametrize("options", ["--preset tuned", "--preset plain --hidden 1100,37"])
def test_a_c_program_predicts_without_allocating(command, shop, options):
    shop[["value", "town", "churn"]].to_csv("shop.csv", index=False)
    command("train", "shop.csv", "--epochs", 3, *options.split())
    flags = ["-std=gnu99", "-Wall", "-Werror", "-pthread", f"-I{HERE.parents[1]}/src"]
    libraries = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lmoonlet_c", "-lm"]
    subprocess.run(["cc", *flags, HERE / "c_caller.c", *libraries], check=True)
    label, probability = subprocess.check_output("./a.out", text=True).split()
    row = pd.DataFrame({"value": [30], "town": ["a,b"]})
    ours = command.predict("shop.moonlet", row, "--proba")
    assert (label, float(probability)) == (ours.iat[0, 0], pytest.approx(ours.iat[0, 1], abs=1e-5))


def test_the_library_shows_only_its_own_names():
    listing = subprocess.check_output(["nm", "-Dj", "--defined-only", BUILD / "libmoonlet_c.so"])
    assert {name.split(b"_")[0] for name in listing.split()} == {b"moonlet"}
