"""Timing and tables."""

import time
from collections.abc import Callable, Sequence

type Work = Callable[[], object]


def best_times(works: Sequence[Work], seconds: float = 1.0, rounds: int = 5) -> list[float]:
    """The best time of each, in seconds. They take turns, so that drift touches all alike."""
    best = [float("inf")] * len(works)
    for work in works:
        work()
    end = time.perf_counter() + seconds
    while rounds > 0 or time.perf_counter() < end:
        rounds -= 1
        for i, work in enumerate(works):
            start = time.perf_counter()
            work()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


class Table:
    """Prints Markdown, a row at a time."""

    def __init__(self, title: str, *columns: str) -> None:
        print(f"\n### {title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    @staticmethod
    def row(*cells: object) -> None:
        texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("|", " | ".join(texts), "|", flush=True)


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.2f}x"
