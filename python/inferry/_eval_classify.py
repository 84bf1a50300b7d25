"""Top-1 and top-5 accuracy."""

import importlib.util
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from inferry._eval_classes import IGNORED, WORDNET_ID, Classes, Ids, id_of, read_names
from inferry._eval_files import (
    PictureFinder,
    entries,
    fault,
    is_picture,
    only_file,
    pictures_below,
)
from inferry._eval_table import read_table
from inferry._eval_types import Trial

_IMAGENET_CLASSES = 1000


class _Sample(NamedTuple):
    picture: Path
    word: str
    labelled_in: Path
    line: int | None = None


def _from_folders(dataset: Path) -> list[_Sample]:
    samples = []
    for path in entries(dataset):
        if path.is_dir():
            samples += [_Sample(picture, path.name, path) for picture in pictures_below(path)]
        elif is_picture(path.name):
            raise fault(path, None, "it is in no class's folder, and there is no label table")
    return samples


def _from_table(table: Path, images: Path | None, column: str) -> list[_Sample]:
    beside = [table.parent, table.parent / "images", table.with_suffix("")]
    finder = PictureFinder([images] if images else beside)
    samples: dict[Path, _Sample] = {}
    for line, name, word in read_table(table, finder, column):
        picture = finder.expected(name)
        earlier = samples.setdefault(picture, _Sample(picture, word, table, line))
        if earlier.word != word:
            raise fault(table, line, f"{name} has another class on line {earlier.line}")
    finder.check_any(samples, table)
    return list(samples.values())


def _imagenet_ids(words: Collection[str], classes: Classes) -> dict[str, Ids]:
    """ImageNet's classes are in the order of their WordNet ids, after any background."""
    wordnet = {word.lower() for word in words if WORDNET_ID.fullmatch(word)}
    if not wordnet or classes.count not in (_IMAGENET_CLASSES, _IMAGENET_CLASSES + 1):
        return {}
    if len(wordnet) != _IMAGENET_CLASSES:
        # Importing timm for its list would take seconds.
        timm = importlib.util.find_spec("timm")
        if not timm or not timm.origin:
            return {}
        listed = Path(timm.origin).parent / "data/_info/imagenet_synsets.txt"
        wordnet = set(read_names(listed).values())
    first = (classes.count or 0) - _IMAGENET_CLASSES
    return {word: frozenset([index]) for index, word in enumerate(sorted(wordnet), first)}


def _truths(samples: list[_Sample], trial: Trial) -> dict[str, Ids]:
    classes, names = trial.classes, trial.names or {}
    first_uses = {sample.word: sample for sample in reversed(samples)}
    imagenet = _imagenet_ids(first_uses, classes)
    # The names give the data set's ids their words, and its words their ids.
    listed = Classes(list(names.values()), None, {})
    truths = {}
    for word, sample in reversed(first_uses.items()):
        if (class_id := id_of(word)) is not None and class_id in names:
            ids = classes.of_category(class_id, names[class_id])
        else:
            ids = (
                classes.of_word(word)
                or listed.named(word)
                or imagenet.get(word.lower(), frozenset())
            )
        if not ids:
            advice = "list the model's classes with --names, or match it with --map"
            raise fault(sample.labelled_in, sample.line, f"{classes.unknown(word)}; {advice}")
        truths[word] = ids
    return truths


def score(trial: Trial, column: str) -> None:
    dataset = trial.dataset
    table = only_file(dataset, ".csv", ".tsv") if dataset.is_dir() else dataset
    samples = _from_table(table, trial.images, column) if table else _from_folders(dataset)
    truths = _truths(samples, trial)
    samples = [sample for sample in samples if truths[sample.word] != IGNORED]
    samples = trial.chosen(samples, lambda sample: sample.picture)
    if not samples:
        raise fault(dataset, None, "it has no pictures; expected a folder per class or a table")

    counts: Counter[int] = Counter()
    top1: Counter[int] = Counter()
    top5: Counter[int] = Counter()
    results = trial.results(sample.picture for sample in samples)
    for sample, result in zip(samples, results, strict=True):
        truth = truths[sample.word]
        hits = [guess.id in truth for guess in result.classes]
        counts[min(truth)] += 1
        top1[min(truth)] += any(hits[:1])
        top5[min(truth)] += any(hits[:5])

    total = counts.total()
    trial.evaluation.metrics = {"top1": top1.total() / total, "top5": top5.total() / total}
    trial.evaluation.classes = [
        {"label": trial.classes.label(key), "top1": top1[key] / count, "top5": top5[key] / count}
        for key, count in sorted(counts.items())
    ]
