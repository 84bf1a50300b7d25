"""Decides whether another way of running a model keeps its answers."""

import math
from pathlib import Path

from inferry._error import Error
from inferry._model import Model
from inferry._tune_agreement import COMPARISONS, Match, digests
from inferry._tune_pictures import Pictures
from inferry._tune_types import Attempt

_AGREEMENT = 0.97
_AGREEMENT_WITH_LABELS = 0.9
_LEAST_ANSWERS = 20
# Below this the labels are not for this model, and any precision would stay near them.
_LEAST_METRIC = 0.05
_GLANCE = 16


class Judge:
    def __init__(
        self, task: str, pictures: Pictures, max_loss: float, agreement: float | None
    ) -> None:
        self.pictures = pictures
        self.metrics = pictures.metrics
        self.notes = []
        if self.metrics and max(self.metrics.values()) < _LEAST_METRIC:
            self.notes.append("The model gets next to none of the labels right, so none is used.")
            self.metrics = {}
        if self.metrics and 0 < len(pictures.judged) * max_loss < 1:
            self.notes.append(
                f"One picture in {len(pictures.judged)} weighs more than the loss that is allowed;"
                " more pictures would give a surer verdict."
            )
        usual = _AGREEMENT_WITH_LABELS if self.metrics else _AGREEMENT
        self._least_agreement = usual if agreement is None else agreement
        self._max_loss = max_loss
        self._comparison = COMPARISONS[task]

    @property
    def rule(self) -> str:
        rule = f"agree with float32 on {self._least_agreement:g} of the {self._comparison.subject}"
        if self.metrics:
            rule += f", and lose at most {self._max_loss:g} of {' or '.join(self.metrics)}"
        return f"A lower precision must {rule}."

    def lack_of_evidence(self) -> str:
        """Empty if the pictures can show that a precision holds."""
        answers = map(self.pictures.answers.get, self.pictures.judged)
        count = int(sum(self._comparison.match(answer, answer).total for answer in answers))
        if count >= _LEAST_ANSWERS and self.pictures.calibration:
            return ""
        return f"the pictures give {count} answers to judge by, and it takes {_LEAST_ANSWERS}"

    def objection(self, model: Model, attempt: Attempt) -> str:
        """Empty if the answers hold. It fills in the attempt's figures."""
        problems = self._disagreement(model, attempt, self.pictures.judged)
        attempt.metrics = self.pictures.score(model) if self.metrics else {}
        for name, before in self.metrics.items():
            after = attempt.metrics.get(name, 0)
            if before - after > self._max_loss + 1e-9:
                problems.append(f"{name} falls from {before:.3f} to {after:.3f}")
        return ", and ".join(problems)

    def objection_at_a_glance(self, model: Model, attempt: Attempt) -> str:
        """For the same numbers on another engine, which would be wrong at once or not at all."""
        return "".join(self._disagreement(model, attempt, self.pictures.judged[:_GLANCE]))

    def harm(self, model: Model) -> float:
        """For choosing among quantisations, so it leaves the judged pictures unseen."""
        drift = self._match(model, self.pictures.calibration[:_GLANCE]).drift
        return math.inf if math.isnan(drift) else drift

    def _disagreement(self, model: Model, attempt: Attempt, pictures: list[Path]) -> list[str]:
        same, total, _ = self._match(model, pictures)
        attempt.agreement = same / total if total else 1.0
        if attempt.agreement >= self._least_agreement:
            return []
        return [f"it changes {1 - attempt.agreement:.1%} of the {self._comparison.subject}"]

    def _match(self, model: Model, pictures: list[Path]) -> Match:
        matches = []
        for picture, answer in zip(pictures, digests(model, pictures), strict=True):
            if isinstance(answer, Error):
                raise answer
            matches.append(self._comparison.match(self.pictures.answers[picture], answer))
        return Match(*(float(sum(column)) for column in zip(*matches, strict=True)))
