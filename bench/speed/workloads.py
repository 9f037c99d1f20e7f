"""The shapes that are timed."""

import math
import random
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

Activation = Literal["relu", "tanh", "gelu"]  # gelu is the tanh approximation
Loss = Literal["cross_entropy", "mse"]
Weights = Literal["float32", "bfloat16", "int8"]
WEIGHT_BYTES = {"float32": 4, "bfloat16": 2, "int8": 1}
LEARNING_RATE = 1e-3


@dataclass(frozen=True)
class Workload:
    """An epoch of Adam on reshuffled rows if `batch` is set, else one call on `rows` rows."""

    name: str
    dims: tuple[int, ...]
    rows: int
    batch: int = 0
    activation: Activation = "relu"
    loss: Loss = "cross_entropy"
    dataset: Literal["random", "fashion-mnist"] = "random"
    drawn: bool = False  # a random shape, which no peer may know when it is compiled
    exported: bool = False  # moonlet runs as exported C, whose sizes are fixed as the peers' are
    weights: Weights = "float32"  # for inference; a narrower type also rounds each layer's inputs
    gated: bool = False  # for inference: down(activation(gate(x)) * up(x))

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Of each matrix of weights. A gate comes first."""
        pairs = list(pairwise(self.dims))
        return [pairs[0], *pairs] if self.gated else pairs

    @property
    def trains(self) -> bool:
        return self.batch > 0

    @property
    def steps(self) -> int:
        return math.ceil(self.rows / self.batch) if self.trains else 1

    @property
    def parameters(self) -> int:
        return sum((a + 1) * b for a, b in self.shapes)

    @property
    def parameter_bytes(self) -> int:
        return self.parameters * WEIGHT_BYTES[self.weights]

    @property
    def flops(self) -> int:
        """Of the matrix products in an epoch or a call. The input needs no gradient."""
        products = [a * b for a, b in self.shapes]
        return 2 * self.rows * (3 * sum(products) - products[0] if self.trains else sum(products))

    @property
    def checked_epochs(self) -> int:
        """Every library is scored after this many epochs: enough for the loss to fall."""
        return 50 if self.flops < 10**7 and self.steps <= 50 else 2

    @property
    def checked_rows(self) -> int:
        return min(self.rows, 2048)

    def __str__(self) -> str:
        parts = ["-".join(map(str, self.dims))]
        if self.activation != "relu":
            parts.append(f"gated {self.activation}" if self.gated else self.activation)
        if self.weights != "float32":
            parts.append(self.weights)
        parts.append("one row" if self.rows == 1 else f"{self.rows:,} rows")
        if self.trains:
            parts.append(f"batch {self.batch:,}")
        if self.exported:
            parts.append("exported C")
        return ", ".join(parts)


STANDARD = (
    Workload("T1", (4, 16, 8, 3), 150, batch=16),
    Workload("T2", (2, 32, 32, 2), 1000, batch=32),
    Workload("T3", (54, 256, 256, 7), 50_000, batch=256),
    Workload("T4", (784, 128, 10), 60_000, batch=128, dataset="fashion-mnist"),
    Workload("T4-b32", (784, 128, 10), 60_000, batch=32, dataset="fashion-mnist"),
    Workload("T5", (32, 64, 64, 64, 1), 100_000, batch=1024, loss="mse"),
    Workload("T6", (1024, 4096, 1024), 2048, batch=256, activation="gelu", loss="mse"),
    Workload("I1", (4, 16, 8, 3), 1),
    Workload("I1-C", (4, 16, 8, 3), 1, exported=True),
    Workload("I2", (32, 64, 64, 8), 1),
    Workload("I3", (784, 128, 10), 1),
    Workload("I4-small", (32, 64, 64, 8), 100_000),
    Workload("I4-wide", (784, 128, 10), 100_000),
)
ON_REQUEST = (
    *(
        Workload(
            f"I5-{rows}-{weights}".removesuffix("-float32"),
            (4096, 16384, 4096),
            rows,
            activation="gelu",
            weights=weights,
        )
        for weights in get_args(Weights)
        for rows in (1, 8, 128)
    ),
    *(
        Workload(f"I5-{rows}-gated", (4096, 11008, 4096), rows, activation="gelu", gated=True)
        for rows in (1, 128)
    ),
)
BY_NAME = {workload.name: workload for workload in STANDARD + ON_REQUEST}


def random_workload(number: int) -> Workload:
    """The shape named R<number>: odd numbers train, even ones predict."""
    rng = random.Random(number)

    def size(low: int, high: int) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    dims = tuple(size(3, 1000) for _ in range(rng.randint(1, 6) + 2))
    batch = size(1, 2048)
    activation = rng.choice(get_args(Activation))
    if number % 2 == 0:
        return Workload(f"R{number}", dims, batch, activation=activation, drawn=True)
    # Enough steps to learn something, few enough to take a moment, and a short last batch.
    step_cost = 6 * max(batch, 16) * sum(a * b for a, b in pairwise(dims))
    steps = min(max(4 * 10**9 // step_cost, 8), 100)
    rows = steps * batch + rng.randrange(batch)
    loss = rng.choice(get_args(Loss))
    return Workload(f"R{number}", dims, rows, batch, activation, loss, drawn=True)
