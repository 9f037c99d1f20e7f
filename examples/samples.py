"""Writes the made-up files that the manual's examples use into the current folder."""

import datetime
import json
import math
import random
import struct
import sys
from pathlib import Path

Row = dict[str, str]
chance = random.Random(0)


def customer(number: int) -> Row:
    region = chance.choice(["north", "south", "east", "west"])
    price, discount = chance.uniform(5, 60), chance.choice([0, 5, 10, 20])
    calls = min(9, int(chance.expovariate(0.4)))
    day = datetime.date(2023, 1, 1) + datetime.timedelta(chance.randrange(700))
    risk = 0.9 * calls + price / 12 - discount / 6 + 2 * (region == "north") - 4.5
    return {
        "customer_id": str(number),
        "region": region,
        "price": f"{price:.2f}",
        "discount": str(discount) if chance.random() > 0.05 else "",
        "calls": str(calls),
        "day": day.isoformat(),
        "spend": f"{price * (100 - discount) * chance.lognormvariate(-1, 0.1):.2f}",
        "churn": "yes" if chance.random() < 1 / (1 + math.exp(-risk)) else "no",
    }


def from_a_spreadsheet(row: Row) -> Row:
    return row | {
        "price": row["price"].replace(".", ",") + " €",
        "discount": row["discount"] and row["discount"] + "%",
        "calls": row["calls"] if chance.random() > 0.03 else "unknown",
        "day": ".".join(reversed(row["day"].split("-"))),
        "spend": f"{float(row['spend']):_.2f} €".replace(".", ",").replace("_", "."),
    }


def motion(tilt: float) -> Row:
    """A few seconds of an accelerometer, whose mounting adds `tilt`."""
    pace = chance.randrange(3)
    readings = {
        "mean_x": chance.gauss(0.25 * pace + tilt, 0.12),
        "mean_z": chance.gauss(1 - 0.1 * pace - tilt, 0.12),
        "spread": abs(chance.gauss(0.05 + 0.2 * pace, 0.08)),
        "peak_hz": chance.gauss(0.8 + 0.8 * pace, 0.4),
    }
    row = {name: f"{value:.3f}" for name, value in readings.items()}
    return row | {"activity": ("rest", "walk", "run")[pace]}


def table(rows: list[Row], separator: str = ",") -> str:
    lines = [list(rows[0]), *(row.values() for row in rows)]
    return "".join(separator.join(line) + "\n" for line in lines)


def checkpoint(layers: int = 2, width: int = 64) -> bytes:
    """The feed-forward blocks of a very small GPT-2, with random weights."""
    header, offset = {}, 0
    for layer in range(layers):
        for module, shape in (("c_fc", [width, 4 * width]), ("c_proj", [4 * width, width])):
            for name, sizes in (("weight", shape), ("bias", shape[1:])):
                span = [offset, offset := offset + 4 * math.prod(sizes)]
                entry = {"dtype": "F32", "shape": sizes, "data_offsets": span}
                header[f"transformer.h.{layer}.mlp.{module}.{name}"] = entry
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    weights = [chance.gauss(0, 0.05) for _ in range(offset // 4)]
    return struct.pack(f"<Q{len(text)}s{len(weights)}f", len(text), text, *weights)


def main() -> None:
    customers = [customer(number) for number in range(1001, 2001)]
    messy = table([from_a_spreadsheet(row) for row in customers[:700]], ";")
    files = {
        "sales.csv": table(customers[:700]).encode(),
        "new.csv": table(customers[700:]).encode(),
        "messy.csv": ("Customers, all regions\n\n" + messy).encode("windows-1252"),
        "motion.csv": table([motion(0) for _ in range(1000)]).encode(),
        "field.csv": table([motion(0.4) for _ in range(600)]).encode(),
        "tiny-gpt2/config.json": b'{"model_type": "gpt2", "activation_function": "gelu_new"}\n',
        "tiny-gpt2/model.safetensors": checkpoint(),
    }
    for name, content in files.items():
        if Path(name).exists() and Path(name).read_bytes() != content:
            sys.exit(f"{name} is in the way. Run this in an empty folder.")
    Path("tiny-gpt2").mkdir(exist_ok=True)
    for name, content in files.items():
        Path(name).write_bytes(content)
    print("Wrote", ", ".join(files))


if __name__ == "__main__":
    main()
