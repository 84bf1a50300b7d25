"""Times two models against each other."""

import itertools
import math
import time
from pathlib import Path
from typing import NamedTuple

from inferry._model import Model
from inferry._tune_types import Attempt

_ROUNDS = 3
_ROUND_SECONDS = 0.3


class Runner(NamedTuple):
    attempt: Attempt
    model: Model
    folder: Path


class Track:
    def __init__(self, pictures: list[Path], one_at_a_time: bool) -> None:
        self._pictures = pictures
        self._one_at_a_time = one_at_a_time

    def race(self, *runners: Runner) -> list[float]:
        """Pictures a second at each one's best. They take turns, so drift touches all alike."""
        step = 1
        if not self._one_at_a_time:
            # Whole batches for all streams, or the end of the list would decide.
            step = max(each.attempt.threads * each.attempt.batch_size for each in runners)
        for runner in runners:
            self._seconds(runner.model, step)
        slowest = max(self._seconds(runner.model, step) for runner in runners)
        count = step * max(2, math.ceil(_ROUND_SECONDS / slowest))
        rounds = [[self._seconds(each.model, count) for each in runners] for _ in range(_ROUNDS)]
        return [count / min(times) for times in zip(*rounds, strict=True)]

    def _seconds(self, model: Model, count: int) -> float:
        pictures = list(itertools.islice(itertools.cycle(self._pictures), count))
        start = time.perf_counter()
        for result in map(model, pictures) if self._one_at_a_time else model.stream(pictures):
            if result.error:
                raise result.error
        return time.perf_counter() - start
