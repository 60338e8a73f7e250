"""Markdown tables of figures. NaN stands for a failed measurement."""

import math
from collections.abc import Callable, Iterable


def row(*cells: str) -> None:
    print(f"| {cells[0]:34} | " + " | ".join(f"{cell:>13}" for cell in cells[1:]) + " |", flush=True)


def table(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row("-" * 34, *("-" * 12 + ":" for _ in columns[1:]))


def number(value: float | None, scale: float = 1) -> str:
    if value is None:
        return "-"
    if not math.isfinite(value):
        return "FAILED" if math.isnan(value) else "gave up"
    return f"{value * scale:.0f}" if value * scale >= 100 else f"{value * scale:.3g}"


def mean(ratios: Iterable[float]) -> float | None:
    logarithms = [math.log(ratio) for ratio in ratios]
    return math.exp(sum(logarithms) / len(logarithms)) if logarithms else None


def extreme(choose: Callable[[list[float]], float], ratios: Iterable[float]) -> float | None:
    values = list(ratios)
    return None if not values else math.nan if any(map(math.isnan, values)) else choose(values)
