"""Mean intersection over union, from pictures of class ids."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from inferry._error import Error
from inferry._eval_classes import IGNORED
from inferry._eval_files import PictureFinder, fault, pictures_below, subfolder
from inferry._eval_types import Trial

_MASK_FOLDERS = ("masks", "segmentationclass", "annotations", "labels")
_PICTURE_FOLDERS = ("images", "jpegimages")


def _pairs(trial: Trial) -> list[tuple[Path, Path]]:
    """Each mask, after the picture of its name."""
    masks = subfolder(trial.dataset, *_MASK_FOLDERS) or trial.dataset
    images = trial.images or subfolder(masks.absolute().parent, *_PICTURE_FOLDERS)
    files = [file for file in pictures_below(masks) if file.suffix.lower() == ".png"]
    if not files or not images or images.samefile(masks):
        expected = "expected PNG masks and their pictures, as masks/a.png and images/a.jpg"
        raise fault(trial.dataset, None, f"{expected}; see --images")
    finder = PictureFinder([images])
    pairs = [
        (finder.expected(str(file.relative_to(masks).with_suffix(""))), file) for file in files
    ]
    finder.check_any((picture for picture, _ in pairs), masks)
    if bare := set(pictures_below(images)) - {picture for picture, _ in pairs}:
        trial.note(f"pictures without a mask, left out: {len(bare)}")
    return pairs


def _read_mask(file: Path) -> NDArray[Any]:
    """A palette's indices or the grey levels, never the colours that a viewer shows."""
    try:
        with Image.open(file, formats=["PNG"]) as image:
            values = np.asarray(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise fault(file, None, f"cannot read the mask: {error}") from None
    if values.ndim == 2:
        return values.astype(np.uint16)
    if values.shape[2] > 2 and (values[..., :3] != values[..., :1]).any():
        raise fault(file, None, "the mask has colours; save its class ids as grey or as a palette")
    return values[..., 0]


def _counted(ids: NDArray[Any]) -> dict[int, int]:
    counts = np.bincount(ids.ravel())
    return {int(class_id): int(counts[class_id]) for class_id in np.flatnonzero(counts)}


def _model_ids(values: NDArray[Any], file: Path, trial: Trial, ignore: int | None) -> NDArray[Any]:
    """With -1 for what is ignored."""
    classes, names = trial.classes, trial.names or {}
    table = np.zeros(int(values.max()) + 1, np.int32)
    for value in _counted(values):
        name = names.get(value)
        is_ignored = value == ignore and not classes.mapped(value)
        ids = IGNORED if is_ignored else classes.of_category(value, name)
        if not ids:
            advice = "match the ids with --map or --names, or see --ignore"
            raise fault(file, None, f"{classes.unknown(name or str(value))}; {advice}")
        table[value] = min(ids)
    return table.take(values)


def score(trial: Trial, ignore: int | None) -> None:
    pairs = trial.chosen(_pairs(trial), lambda pair: pair[0])
    labelled: Counter[int] = Counter()
    predicted: Counter[int] = Counter()
    right: Counter[int] = Counter()
    values_seen: set[int] = set()
    results = trial.results(picture for picture, _ in pairs)
    for (_, file), result in zip(pairs, results, strict=True):
        values = _read_mask(file)
        values_seen.update(_counted(values))
        truth = _model_ids(values, file, trial, ignore)
        counts = truth >= 0
        labelled.update(_counted(truth[counts]))
        if trial.is_usable(result, truth.shape[1], truth.shape[0]):
            guess = np.asarray(result.mask)
            predicted.update(_counted(guess[counts & (guess >= 0)]))
            right.update(_counted(guess[counts & (guess == truth)]))

    if ignore and values_seen == {0, ignore} and not trial.classes.mapped(ignore):
        raise Error(
            f"the masks hold only 0 and the ignored {ignore}; if that is a class, use"
            f" --map {ignore}=1, and otherwise --map {ignore}=ignore"
        )
    if not labelled:
        raise fault(trial.dataset, None, "every pixel of its masks is ignored")
    if (unseen := len(labelled.keys() - predicted.keys())) > len(labelled) / 2:
        never = f"the model never gave {unseen} of the masks' {len(labelled)} classes"
        trial.note(f"{never}; if it has other ids for them, use --map")
    unions = labelled + predicted - right
    ious = {class_id: right[class_id] / union for class_id, union in sorted(unions.items())}
    trial.evaluation.metrics = {
        "miou": sum(ious.values()) / len(ious),
        "pixel_accuracy": right.total() / labelled.total(),
    }
    trial.evaluation.classes = [
        {"label": trial.classes.label(class_id), "iou": iou} for class_id, iou in ious.items()
    ]
