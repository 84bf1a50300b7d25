"""The Ray Data stage, by itself and on a cluster on loopback."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import BLUE, GREEN, RED, ROOT, color_classifier, command, encoded, fails

import inferry
from tools.extras import listed_packages

NAMES = ("red", "green", "blue")


@pytest.fixture(scope="module")
def packages():
    return listed_packages("ray")


@pytest.fixture
def stage(packages, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [*sys.path, str(packages)])
    from inferry.ray import Predictor

    return lambda **options: Predictor(color_classifier(tmp_path), **options)


def test_each_batch_format_and_an_error_for_each_row(stage):
    import pyarrow as pa

    table = pa.table({"name": list("abcd"), "bytes": [encoded(BLUE), b"junk", None, encoded(RED)]})
    arrays = {name: table[name].to_numpy() for name in table.column_names}
    for batch in (table, table.to_pandas(), arrays):
        answers = pa.table(stage(top_k=1)(batch))
        assert answers.column_names == ["name", "width", "height", "classes", "error"]
        rows = answers.to_pylist()
        assert [row["classes"] and row["classes"][0]["id"] for row in rows] == [2, None, None, 0]
        codes = [row["error"] and row["error"]["code"] for row in rows]
        assert codes == [None, "invalid_picture", "invalid_picture", None]
    assert len({stage()(table.slice(*span)).schema for span in ((0, 0), (0, 1), (1, 1))}) == 1


def test_no_column_is_overwritten(stage):
    batch = {"photo": [encoded(RED)], "width": [7]}
    with fails("invalid_argument", "'bytes'", "photo"):
        stage()(batch)
    with fails("invalid_argument", "'width'", "prefix"):
        stage(column="photo")(batch)
    answers = stage(column="photo", prefix="m_", keep_column=True)(batch)
    assert list(answers) == ["photo", "width", "m_width", "m_height", "m_classes", "m_error"]


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return [without_nulls(each) for each in value] if isinstance(value, list) else value


CORNERS = [[0, 0], [2, 0], [2, 1], [0, 1]]
DETAILS = {"mask": inferry.Mask(np.eye(3)), "keypoints": [[1, 2, 1]], "polygon": CORNERS}
ANSWERS = {
    "detect": {"objects": [inferry.Object(1, 0.5, [0, 1, 2, 3], **DETAILS)]},
    "segment": {"mask": np.eye(12, 10, dtype=np.int32)},
    "dense": {"map": np.eye(12, 10)},
    "embed": {"embedding": [0.25, 4.0]},
    "ocr": {"lines": [inferry.TextLine("né", 0.5, CORNERS)]},
}


@pytest.mark.parametrize("task", ANSWERS)
def test_the_columns_hold_the_whole_result(stage, task):
    import pyarrow as pa

    predictor = stage(task=task, postprocess=lambda *_: inferry.Result(**ANSWERS[task]))
    (row,) = predictor(pa.table({"bytes": [encoded(RED)]})).to_pylist()
    assert without_nulls(row) == predictor.model(RED).to_dict()


def test_the_example_loses_no_row_when_a_worker_is_killed(packages, tmp_path):
    pictures = tmp_path / "pictures"
    pictures.mkdir()
    for number in range(200):
        (pictures / f"{number}.png").write_bytes(encoded((RED, GREEN, BLUE)[number % 3]))
    (pictures / "broken.png").write_bytes(b"junk")
    paths = [os.environ["PYTHONPATH"], str(packages), str(ROOT / "examples/ray")]
    done = command(
        *(Path(__file__).with_name("ray_job.py"), color_classifier(tmp_path / "model")),
        *(pictures, tmp_path),
        program="python",
        env=os.environ | {"PYTHONPATH": ":".join(paths)},
    )
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert (tmp_path / "killed").exists()
    answers = [
        (
            Path(row["path"]).stem,
            row["error"]["code"] if row["error"] else row["classes"][0]["label"],
        )
        for row in report["rows"]
    ]
    expected = [(str(number), NAMES[number % 3]) for number in range(200)]
    assert sorted(answers) == sorted([*expected, ("broken", "invalid_picture")])
    assert report["from_arrays"] == [[name, 2] for name in NAMES]
    assert report["is_on_loopback"]
