"""`tune`, and `inferry tune`."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from inferry import _hub, _native
from inferry._error import Error, require
from inferry._eval import class_map_of, unreadable
from inferry._model import load
from inferry._staging import check_vacant, report, staged
from inferry._tune_judge import Judge
from inferry._tune_pictures import gather
from inferry._tune_speed import Runner, Track
from inferry._tune_types import Attempt, Tuning
from inferry._types import StrPath

if TYPE_CHECKING:
    from inferry._tune_folder import ModelCopy
    from inferry._tune_search import Search

# C++ can load a folder on these.
_NATIVE_ENGINES = ("onnxruntime", "openvino")
_PRECISIONS = ("float32", "bfloat16", "int8")


def _check(goal: str, precisions: Sequence[str], max_pictures: int, **shares: float | None) -> None:
    if goal not in ("throughput", "latency"):
        raise Error(f"unknown goal {goal!r} (valid: throughput, latency)")
    if unknown := [name for name in precisions if name not in _PRECISIONS]:
        raise Error(f"unknown precision {unknown[0]!r} (valid: {', '.join(_PRECISIONS)})")
    if max_pictures < 1:
        raise Error(f"max_pictures must be at least 1, got {max_pictures}")
    for name, share in shares.items():
        if share is not None and not 0 <= share <= 1:
            raise Error(f"{name} must be 0 to 1, got {share}")


def _obstacle(precision: str, source: "ModelCopy", judge: Judge, engines: list[str]) -> str:
    """Why a precision cannot be tried, if it cannot."""
    if source.is_quantised:
        return "the model is quantised already"
    if precision == "bfloat16" and "openvino" not in engines:
        return "it needs the engine openvino"
    if precision == "int8" and not (
        all(file.suffix == ".onnx" for file in source.networks)
        and set(engines) <= set(_NATIVE_ENGINES)
    ):
        return "it needs ONNX files and a native engine"
    return judge.lack_of_evidence()


def _lower_precision(
    search: "Search", precision: str, source: "ModelCopy", judge: Judge, engines: list[str]
) -> str:
    """Why it was not taken, or nothing if it was."""
    if obstacle := _obstacle(precision, source, judge, engines):
        return f"Did not try {precision}: {obstacle}."
    try:
        search.try_int8(engines) if precision == "int8" else search.try_bfloat16()
    except Error as error:
        if error.code == "cancelled":
            raise
        return f"Could not try {precision}: {error}."
    if search.best.attempt.precision == precision:
        return ""
    tried = [each for each in search.attempts if each.precision == precision]
    plain = [f"on {each.engine}, {each.verdict}" for each in tried if not each.float_layers]
    rescue = " Keeping layers in float did not help enough." if len(plain) < len(tried) else ""
    return f"Refused {precision}: {'; '.join(plain)}.{rescue}"


def _save(tuning: Tuning, source: "ModelCopy", folder: Path, has_thread_limit: bool) -> None:
    chosen = tuning.chosen
    # Counts that follow the cores are left open, for machines with more of them.
    keeps_threads = has_thread_limit or chosen.threads != tuning.attempts[0].threads
    source.store_runtime(
        folder,
        chosen.engine,
        chosen.threads if keeps_threads else 0,
        chosen.streams,
        chosen.batch_size if tuning.goal == "throughput" else 0,
        chosen.precision,
    )
    (folder / "tuning.json").write_text(json.dumps(tuning.to_dict(), indent=1) + "\n")


def tune(
    model: StrPath,
    pictures: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    goal: Literal["throughput", "latency"] = "throughput",
    engine: str = "auto",
    threads: int = 0,
    precisions: Sequence[str] = ("int8",),
    max_loss: float = 0.01,
    agreement: float | None = None,
    max_pictures: int = 600,
    labels: StrPath | None = None,
    **label_options: Any,
) -> Tuning:
    """Writes the fastest form of a model whose answers hold to the new or empty folder `out`.

    `pictures` are files, folders, or a data set. `label_options` are those by which `evaluate`
    reads one. docs/tuning.md describes the rest.
    """
    require("tune", "tune", "onnx", "onnxruntime")
    from inferry._tune_folder import ModelCopy
    from inferry._tune_search import Search

    precisions = [precisions] if isinstance(precisions, str) else precisions
    _check(goal, precisions, max_pictures, max_loss=max_loss, agreement=agreement)
    inputs = [*map(Path, [pictures] if isinstance(pictures, str | os.PathLike) else pictures)]
    if not inputs:
        raise Error("there are no pictures to tune on")
    check_vacant(out)
    original, target = _hub.resolve(model), Path(out).resolve()
    if original.is_dir() and target.is_relative_to(original.resolve()):
        raise Error(f"{out} lies inside the model's own folder")
    # The model's own faults are told of its own files, not of the copy's.
    task = str(load(original, engine=engine, threads=threads).task)

    with staged(target) as draft:
        scratch = draft.with_name(f"{draft.name}.attempts")
        scratch.mkdir()
        source = ModelCopy(original, scratch / "float32", engine)
        loaded = load(source.folder, engine=engine, threads=threads)
        report("running the model as it is")
        try:
            found = gather(
                inputs, Path(labels) if labels else None, loaded, label_options, max_pictures
            )
        except OSError as error:
            raise unreadable(error) from None
        judge = Judge(task, found, max_loss, agreement)
        precision = "int8" if source.is_quantised else "float32"
        first = Attempt(loaded.session.engine, precision, threads or _native.available_cores())
        track = Track(found.judged, one_at_a_time=goal == "latency")
        search = Search(source, Runner(first, loaded, source.folder), judge, track)

        engines = [first.engine]
        if engine == "auto" and all(file.suffix == ".onnx" for file in source.networks):
            usable = _native.engines()
            engines += [name for name in _NATIVE_ENGINES if name in usable and name != first.engine]
        for name in engines[1:]:
            search.try_engine(name)
        refusals = [
            _lower_precision(search, name, source, judge, engines)
            for name in _PRECISIONS[1:]
            if name in precisions
        ]
        search.try_fewer_threads() if goal == "latency" else search.try_streams_and_batches()

        chosen = search.best.attempt
        chosen.verdict = "chosen"
        notes = [*found.notes, *judge.notes, *filter(None, refusals)]
        if chosen.engine not in _NATIVE_ENGINES:
            notes.append(f"Only Python can load the folder, since it needs {chosen.engine}.")
        counts = len(found.calibration), len(found.judged)
        tuning = Tuning(goal, search.attempts, chosen, *counts, judge.rule, notes)
        _save(tuning, source, search.best.folder, has_thread_limit=threads > 0)
        search.best.folder.rename(draft)
    return tuning


def command(
    model: Path, inputs: list[Path], out: Path, as_json: bool, class_map: list[str], **options: Any
) -> str:
    """What the native command prints."""
    tuning = tune(model, inputs, out, class_map=class_map_of(class_map), **options)
    return json.dumps(tuning.to_dict()) if as_json else str(tuning)
