"""Markdown tables of the scores."""

from collections.abc import Callable
from statistics import geometric_mean

from bench.accuracy.results import Scores
from bench.accuracy.tables import Table

ByTable = dict[str, Scores]


def error(scores: Scores) -> float | None:
    return scores.get("error", scores.get("rmse"))


def log_loss(scores: Scores) -> float | None:
    return scores.get("log_loss")


def seconds(scores: Scores) -> float | None:
    return scores.get("seconds")


def pairs(
    ours: ByTable, theirs: ByTable, measure: Callable[[Scores], float | None]
) -> list[tuple[float, float]]:
    """Both methods' figures, on the tables where both have one."""
    both = ((measure(ours[key]), measure(theirs[key])) for key in ours)
    return [(a, b) for a, b in both if a is not None and b is not None]


def mean_ratio(figures: list[tuple[float, float]]) -> str:
    ratios = [a / b for a, b in figures if a > 0 and b > 0]
    return f"{geometric_mean(ratios):.3f} ({len(ratios)})" if ratios else ""


def total_ratio(figures: list[tuple[float, float]]) -> str:
    if not figures:
        return ""
    ours, theirs = (sum(column) for column in zip(*figures, strict=True))
    return f"{ours / theirs:.3f} ({len(figures)}; {ours:.1f} s ÷ {theirs:.1f} s)"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def by_table(tables: list[Table], scores: dict[str, ByTable]) -> str:
    def cell(figure: float | None) -> str:
        return (
            ""
            if figure is None
            else f"{figure:.0f}"
            if figure >= 1000
            else f"{figure:#.3g}".rstrip(".")
        )

    rows = [
        [table.name, f"{len(table.train):,} × {table.train.shape[1] - 1}"]
        + ["error" if table.classifies else "RMSE"]
        + [cell(error(method[table.key])) for method in scores.values()]
        for table in tables
    ]
    return markdown(["Table", "Size", "Measure", *scores], rows)


def against(reference: str, scores: dict[str, ByTable]) -> str:
    theirs = scores[reference]
    rows = [
        [
            method,
            mean_ratio(pairs(ours, theirs, error)),
            mean_ratio(pairs(ours, theirs, log_loss)),
            total_ratio(pairs(ours, theirs, seconds)),
        ]
        for method, ours in scores.items()
        if method != reference
    ]
    return markdown([f"÷ {reference} (tables)", "Error", "Log loss", "CPU time"], rows)
