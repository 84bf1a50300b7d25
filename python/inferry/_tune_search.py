"""Each attempt challenges the best so far: it must be faster, and its answers must hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from inferry._error import Error
from inferry._model import Model, load
from inferry._staging import report
from inferry._tune_folder import ModelCopy
from inferry._tune_judge import Judge
from inferry._tune_speed import Runner, Track
from inferry._tune_types import Attempt

if TYPE_CHECKING:
    from inferry._tune_int8 import Quantiser, Section

# A change must beat the clock's noise, and a loss of precision must be worth its risk.
_LEAST_GAIN = 1.03
_LEAST_GAIN_BY_PRECISION = 1.1
_SECTIONS = 10
_SECTIONS_IN_FLOAT = (1, 2, 4, 6)
_BATCH_SIZES = (4, 16)
# A network this slow fills the CPU with one picture.
_SLOWEST_TO_BATCH = 0.25


def _load(attempt: Attempt, folder: Path) -> Model:
    return load(
        folder,
        engine=attempt.engine,
        threads=attempt.threads,
        streams=attempt.streams,
        batch_size=attempt.batch_size,
        options={"INFERENCE_PRECISION_HINT": "bf16"} if attempt.precision == "bfloat16" else None,
    )


class Search:
    def __init__(self, source: ModelCopy, first: Runner, judge: Judge, track: Track) -> None:
        self.best = first
        self.attempts = [first.attempt]
        self._source, self._judge, self._track = source, judge, track
        self._ranked_sections: list[Section] = []
        first.attempt.agreement, first.attempt.metrics = 1.0, judge.metrics
        (first.attempt.speed,) = track.race(first)

    def try_engine(self, engine: str) -> None:
        with self._trying(engine, self.attempts[0].precision) as attempt:
            runner = Runner(attempt, _load(attempt, self._source.folder), self._source.folder)
            if self._is_faster(runner):
                self._accept_unless(
                    self._judge.objection_at_a_glance(runner.model, attempt), runner
                )

    def try_bfloat16(self) -> None:
        with self._trying("openvino", "bfloat16") as attempt:
            self._try_precision(attempt, self._source.folder)

    def try_int8(self, engines: list[str]) -> None:
        from inferry._tune_int8 import Quantiser

        report("calibrating for int8")
        scratch = self._source.folder.with_name("calibration")
        quantiser = Quantiser(self._source, self._judge.pictures.calibration, scratch)
        harmed = []
        for engine in engines:
            with self._trying(engine, "int8") as attempt:
                if self._try_quantised(quantiser, attempt, []):
                    harmed.append(attempt)
        for attempt in sorted(harmed, key=lambda each: -(each.speed or 0)):
            if (attempt.speed or 0) > (self.best.attempt.speed or 0) * self._least_gain(attempt):
                self._rescue(quantiser, attempt.engine)

    def try_fewer_threads(self) -> None:
        while self.best.attempt.threads > 1:
            if not self._try_setting(threads=self.best.attempt.threads // 2):
                return

    def try_streams_and_batches(self) -> None:
        shape = self.best.model.session.inputs[0].shape
        is_quick = (self.best.attempt.speed or 0) * _SLOWEST_TO_BATCH > self.best.attempt.threads
        if is_quick and not (shape and isinstance(shape[0], int)):
            for size in _BATCH_SIZES:
                if not self._try_setting(batch_size=size):
                    break
        while (streams := self.best.attempt.streams or self.best.attempt.threads) > 1:
            if not self._try_setting(streams=streams // 2):
                return

    @contextmanager
    def _trying(self, engine: str, precision: str) -> Iterator[Attempt]:
        attempt = Attempt(engine, precision, self.attempts[0].threads)
        with self._recording(attempt):
            yield attempt

    @contextmanager
    def _recording(self, attempt: Attempt) -> Iterator[None]:
        """An engine that fails costs only its own row."""
        self.attempts.append(attempt)
        try:
            yield
        except Error as error:
            if error.code == "cancelled":
                raise
            cause = error.message.replace(f"{self._source.folder.parent}/", "")
            attempt.verdict = "failed: " + " ".join(cause.split())

    def _least_gain(self, attempt: Attempt) -> float:
        is_lower = attempt.precision != self.best.attempt.precision
        return _LEAST_GAIN_BY_PRECISION if is_lower else _LEAST_GAIN

    def _is_faster(self, runner: Runner) -> bool:
        attempt = runner.attempt
        streams = attempt.streams or attempt.threads
        counts = f"threads {attempt.threads}, streams {streams}, batch {attempt.batch_size}"
        report(f"trying {attempt.name()} on {attempt.engine} ({counts})")
        ours, best = self._track.race(runner, self.best)
        # In proportion, so that rows compare even if the machine's own speed drifts.
        attempt.speed = ours / best * (self.best.attempt.speed or best)
        if ours > best * self._least_gain(attempt):
            return True
        attempt.verdict = "slower" if ours < best else "too little gain"
        return False

    def _accept_unless(self, objection: str, runner: Runner) -> None:
        runner.attempt.verdict = objection
        if not objection:
            self.best = runner

    def _try_setting(self, **change: int) -> bool:
        attempt = replace(self.best.attempt, speed=None, **change)  # type: ignore[arg-type]
        with self._recording(attempt):
            runner = Runner(attempt, _load(attempt, self.best.folder), self.best.folder)
            if self._is_faster(runner):
                self.best = runner
        return self.best.attempt is attempt

    def _try_precision(self, attempt: Attempt, folder: Path) -> bool:
        """Whether it is faster, but harms the answers."""
        runner = Runner(attempt, _load(attempt, folder), folder)
        is_faster = self._is_faster(runner)
        objection = self._judge.objection(runner.model, attempt)
        if is_faster:
            self._accept_unless(objection, runner)
        elif objection:
            attempt.verdict += f"; {objection}"
        return is_faster and bool(objection)

    def _try_quantised(
        self, quantiser: "Quantiser", attempt: Attempt, in_float: "list[Section]"
    ) -> bool:
        attempt.float_layers = [layer for section in in_float for layer in section.layers]
        folder = self._spare_folder()
        quantiser.write(folder, attempt.engine, in_float)
        return self._try_precision(attempt, folder)

    def _spare_folder(self) -> Path:
        folders = map(self._source.folder.with_name, ("int8", "int8-again"))
        return next(folder for folder in folders if folder != self.best.folder)

    def _rescue(self, quantiser: "Quantiser", engine: str) -> None:
        """Keeps ever more of the most sensitive layers in float, while any gain is left."""
        for count in _SECTIONS_IN_FLOAT:
            is_worth_more = False
            if count < len(quantiser.sections(_SECTIONS)):
                with self._trying(engine, "int8") as attempt:
                    in_float = self._by_harm(quantiser, attempt)[:count]
                    is_worth_more = self._try_quantised(quantiser, attempt, in_float)
            if not is_worth_more:
                return

    def _by_harm(self, quantiser: "Quantiser", attempt: Attempt) -> "list[Section]":
        """The worst first, by what quantising each one alone does to the answers."""
        sections, folder = quantiser.sections(_SECTIONS), self._spare_folder()

        def harm(section: "Section") -> float:
            quantiser.write(folder, attempt.engine, [each for each in sections if each != section])
            return self._judge.harm(_load(attempt, folder))

        if not self._ranked_sections:
            report("looking for the layers that int8 harms most")
            self._ranked_sections = sorted(sections, key=harm, reverse=True)
        return self._ranked_sections
