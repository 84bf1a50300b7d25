"""When two lists of objects are the same."""

import numpy as np
from pycocotools import mask as coco_mask


def _near(ours, theirs, tolerance):
    return np.abs(np.subtract(ours, theirs)).max() <= tolerance


def _is_same(ours, theirs, size):
    # Most libraries leave some boxes unclipped.
    box = np.clip(theirs["box"], 0, size * 2)
    return (
        ours["id"] == theirs["id"]
        and _near(ours["score"], theirs["score"], 1e-3)
        and _near(ours["box"], box, 1)
    )


def assert_same_objects(result, expected):
    """Boxes and points within a pixel, scores within 1e-3, and masks at an IoU of 0.99."""
    result = result if isinstance(result, dict) else result.to_dict()
    assert "error" not in result, result
    left = list(result["objects"])
    assert [found["score"] for found in left] == sorted((o["score"] for o in left), reverse=True)
    assert len(left) == len(expected)
    for theirs in expected:
        same = [o for o in left if _is_same(o, theirs, [result["width"], result["height"]])]
        assert same, (theirs, min(left, key=lambda o: abs(o["score"] - theirs["score"])))
        ours = min(same, key=lambda found: abs(found["score"] - theirs["score"]))
        left.remove(ours)
        assert ours.keys() - {"label"} == theirs.keys()
        if "mask" in theirs:
            # Rounding may turn one pixel, which is more than that of a speck.
            least = min(0.99, 0.999 - 1 / coco_mask.area(theirs["mask"]))
            assert coco_mask.iou([ours["mask"]], [theirs["mask"]], [0])[0, 0] >= least
        if "keypoints" in theirs:
            assert (
                np.abs(np.subtract(ours["keypoints"], theirs["keypoints"])) <= [1, 1, 1e-3]
            ).all()
        for corner in theirs.get("polygon", ()):
            assert any(_near(own, corner, 1) for own in ours["polygon"])


def assert_same_answers(results, expected):
    """Also that the library found enough for this to mean something."""
    assert sum(map(len, expected)) >= len(expected) / 2
    for result, objects in zip(results, expected, strict=True):
        assert_same_objects(result, objects)
