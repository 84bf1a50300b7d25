"""What an evaluation takes and gives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from inferry._error import Error, describe
from inferry._eval_classes import Classes
from inferry._native import Result


@dataclass
class Evaluation:
    """How well a model did. Each figure is 0 to 1, or None where nothing could be counted."""

    task: str
    pictures: int = 0
    """Those that failed included."""
    metrics: dict[str, float | None] = field(default_factory=dict)
    classes: list[dict[str, Any]] = field(default_factory=list)
    """The label and the main figures of each class."""
    failures: list[dict[str, str]] = field(default_factory=list)
    """The `code` and `message` of each picture that failed."""
    notes: list[str] = field(default_factory=list)
    """What was assumed or left out."""

    def to_dict(self) -> dict[str, Any]:
        """What `inferry eval --json` prints."""
        return asdict(self)


@dataclass
class Trial:
    """One evaluation under way."""

    dataset: Path
    images: Path | None
    names: dict[int, str] | None
    classes: Classes
    stream: Callable[[Iterable[Path]], Iterator[Result]]
    evaluation: Evaluation
    choose: Callable[[list[Path]], Iterable[Path]]

    def chosen[T](self, items: list[T], picture_of: Callable[[T], Path]) -> list[T]:
        pictures = set(self.choose([picture_of(item) for item in items]))
        return [item for item in items if picture_of(item) in pictures]

    def results(self, pictures: Iterable[Path]) -> Iterator[Result]:
        for result in self.stream(pictures):
            self.evaluation.pictures += 1
            if result.error:
                self.fail(result.error)
            yield result

    def fail(self, error: Error) -> None:
        message, code = describe(error)
        self.evaluation.failures.append({"code": code, "message": message})

    def note(self, text: str) -> None:
        self.evaluation.notes.append(text.encode(errors="backslashreplace").decode())

    def is_usable(self, result: Result, width: int, height: int) -> bool:
        """Whether there is an answer, for a picture of the size that was labelled."""
        if result.error:
            return False
        if (result.width, result.height) == (width, height):
            return True
        sizes = f"it is {result.width} x {result.height}, but its labels are for {width} x {height}"
        self.fail(Error(f"{result.source}: {sizes}", "invalid_picture"))
        return False
