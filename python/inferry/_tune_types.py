"""What tuning tried, and how that is shown."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class Attempt:
    """One way of running the model."""

    engine: str
    precision: str
    threads: int
    streams: int = 0
    """0 is one for each thread."""
    batch_size: int = 1
    float_layers: list[str] = field(default_factory=list)
    """Those that were kept out of int8."""
    speed: float | None = None
    """Pictures a second, from files to answers."""
    agreement: float | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    """Empty without labels."""
    verdict: str = ""

    def name(self) -> str:
        count = len(self.float_layers)
        return self.precision + (f", {count} layer{'s' * (count > 1)} in float" if count else "")


@dataclass
class Tuning:
    """The first attempt is the model as it was."""

    __module__ = "inferry"

    goal: str
    attempts: list[Attempt]
    chosen: Attempt
    calibrated_on: int
    judged_on: int
    rule: str
    """What a lower precision had to meet."""
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """What `inferry tune --json` prints, and tuning.json holds."""
        return asdict(self)

    def __str__(self) -> str:
        gain = (self.chosen.speed or 0) / (self.attempts[0].speed or 1)
        split = (
            f"Set {self.calibrated_on} pictures aside to calibrate, and judged on {self.judged_on}"
        )
        choice = f"Chose {self.chosen.name()} on {self.chosen.engine}: {gain:.2f}x the first row."
        return "\n".join([*self._table(), "", f"{split} others. {self.rule}", *self.notes, choice])

    def _table(self) -> list[str]:
        is_latency = self.goal == "latency"
        metrics = list(self.attempts[0].metrics)
        heading = ["engine", "precision", "threads", "streams", "batch"]
        rows = [[*heading, "ms" if is_latency else "pictures/s", "agreement", *metrics, ""]]
        for each in self.attempts:
            speed = each.speed and (1000 / each.speed if is_latency else each.speed)
            shares = [each.agreement, *map(each.metrics.get, metrics)]
            counts = (each.threads, 1 if is_latency else each.streams or each.threads)
            rows.append(
                [
                    *(each.engine, each.name(), *map(str, (*counts, each.batch_size))),
                    "-" if speed is None else f"{speed:.{1 if speed >= 10 else 3}f}",
                    *("-" if share is None else f"{share:.3f}" for share in shares),
                    each.verdict,
                ]
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligns = "<<" + ">" * (len(widths) - 3) + "<"
        return ["  ".join(map("{:{}{}}".format, row, aligns, widths)).rstrip() for row in rows]
