"""Figures as the tables show them."""


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
