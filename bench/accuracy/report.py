"""Markdown tables of the scores."""

from collections.abc import Callable
from statistics import geometric_mean

from bench.accuracy.results import Scores
from bench.accuracy.tables import Table

ByTable = dict[str, Scores]
Measure = Callable[[Scores], float | None]


def loss(scores: Scores) -> float | None:
    return scores.get("log_loss", scores.get("rmse"))


def error(scores: Scores) -> float | None:
    return scores.get("error", scores.get("rmse"))


def seconds(scores: Scores) -> float | None:
    return scores.get("seconds")


def ratio(ours: Scores, theirs: Scores, measure: Measure) -> float | None:
    a, b = measure(ours), measure(theirs)
    return a / b if a and b else None


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def by_table(tables: list[Table], reference: str, scores: dict[str, ByTable]) -> str:
    """The reference's loss and time, and the others' ratios to them."""

    def cell(ours: Scores, theirs: Scores) -> str:
        if ours is not theirs and (relative := ratio(ours, theirs, loss)):
            time = ratio(ours, theirs, seconds)
            return f"{relative:.3f}" + (f" in {time:.2g}×" if time else "")
        own_loss, own_time = loss(ours), seconds(ours)
        return (f"{own_loss:.5g}" if own_loss else "") + (
            f" in {own_time:.1f} s" if own_time else ""
        )

    methods = list(dict.fromkeys([reference, *scores]))
    rows = [
        [table.name, f"{len(table.train):,} × {table.train.shape[1] - 1}"]
        + [cell(scores[method][table.key], scores[reference][table.key]) for method in methods]
        for table in tables
    ]
    return markdown(["Table", "Size", *methods], rows)


def against(reference: str, scores: dict[str, ByTable]) -> str:
    """Geometric means of the ratios, and the worst, over the tables where both have a figure."""

    def cell(ours: ByTable, measure: Measure) -> str:
        ratios = [r for key in ours if (r := ratio(ours[key], scores[reference][key], measure))]
        if not ratios:
            return ""
        return f"{geometric_mean(ratios):.3f} (worst of {len(ratios)}: {max(ratios):.2f})"

    rows = [
        [method, *(cell(ours, measure) for measure in (loss, error, seconds))]
        for method, ours in scores.items()
        if method != reference
    ]
    return markdown([f"÷ {reference}", "Loss", "Error", "CPU time"], rows)
