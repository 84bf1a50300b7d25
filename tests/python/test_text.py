"""Text reading with PP-OCR's models."""

import csv
import shutil
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from canned import canned, canned_folder
from helpers import BUILD, RED, command, fails, flat
from originals.rapidocr_models import RAPIDOCR_SETTINGS, errors, page, rapidocr, reader_folder

import inferry
from inferry import _download

CTC = "task: ocr\nlabels: keys.txt\npostprocess: {head: ctc}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return reader_folder(tmp_path_factory.mktemp("reader"))


@pytest.fixture(scope="module")
def reader(folder):
    return inferry.load(folder)


def texts(result):
    return [line.text for line in result.lines]


def test_the_shared_strings_in_the_scripts_that_the_model_has(data, reader):
    with (data / "text/expected.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    others = ("cyrillic.png", "eslav.jpg", "el_rec.jpg", "arabic.png")
    for row in rows:
        if row["file"] in others:
            continue
        # The table leaves out a letter that the picture has.
        expected = row["text"].replace("frequentissie", "frequentissime")
        assert texts(reader(data / "text" / row["file"]))[:1] == [expected][: len(expected)], row


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino"])
def test_pages_have_no_more_errors_than_rapidocrs(engine, tmp_path):
    pages = [page("receipt", 1), page("receipt", 2), page("letter", 3)]
    ours = inferry.load(reader_folder(tmp_path, RAPIDOCR_SETTINGS), engine=engine)
    results = ours([file for file, _ in pages])
    own = sum(errors(texts(r), pieces) for r, (_, pieces) in zip(results, pages, strict=True))
    assert own < 0.01 * sum(len(" ".join(pieces)) for _, pieces in pages)
    if engine == "onnxruntime":
        theirs = rapidocr()
        assert own <= sum(errors([row[1] for row in theirs(f)[0]], pieces) for f, pieces in pages)


@pytest.mark.parametrize("angle", [4, 180, 90])
def test_a_turned_page_is_read_in_its_own_order(angle, reader):
    file, pieces = page("receipt", 1, angle)
    assert errors(texts(reader(file)), pieces) < 0.1 * len(" ".join(pieces))


def test_a_blank_page_has_no_lines(reader):
    assert [result.to_dict()["lines"] for result in reader([flat(255, 300, 400), RED])] == [[], []]


def test_the_native_command_prints_the_lines(data, folder):
    done = command("run", folder, data / "text/issue_170.png", program=BUILD / "bin/inferry")
    assert done.stdout.splitlines()[1].endswith("  TEST")


def spoken(folder, dictionary, ids, classes):
    (folder / "keys.txt").write_bytes(dictionary.encode())
    return texts(canned(folder, CTC, y=np.eye(classes, dtype=np.float32)[ids])(RED))


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_blank_looking_entries_of_a_dictionary_are_characters(start, end, tmp_path):
    dictionary = start + end.join(["\u3000", "a", "b", " ", ""])
    assert spoken(tmp_path, dictionary, [2, 2, 0, 2, 1, 3, 4, 2, 5, 3], 6) == ["aa\u3000b a b"]


def test_right_to_left_text_comes_in_spoken_order(tmp_path):
    # As the network sees it from the left: 12, a space, and then three Hebrew letters.
    dictionary = "\n".join("12\u05d0\u05d1\u05d2")
    assert spoken(tmp_path, dictionary, [1, 2, 6, 5, 4, 3], 7) == ["\u05d0\u05d1\u05d2 12"]


def test_a_dictionary_of_the_wrong_length_is_refused(tmp_path):
    with fails("invalid_model", "7 classes", "2 labels", [1, 1, 9]):
        spoken(tmp_path, "a\nb\n", [1], 9)


def test_a_map_that_is_not_finite_is_an_error(tmp_path):
    config = "task: ocr\npostprocess: {head: db}"
    model = inferry.load(canned_folder(tmp_path, config, y=np.full((1, 8, 8), np.nan, np.float32)))
    with fails("engine_failure", "not finite"):
        model(RED)


def test_ocr_by_name_joins_three_repositories(data, folder, tmp_path, monkeypatch):
    """A stand-in for the hub, with PaddlePaddle's own orienter and the older two networks."""
    for part, name in _download._TEXT_READER.items():
        if part == "orient":
            shutil.copytree(data / "models/pplcnet_x0_25_textline_ori", tmp_path / name)
        else:
            (tmp_path / name).mkdir(parents=True)
            shutil.copyfile(folder / f"{part}.onnx", tmp_path / name / "inference.onnx")

    def model_info(name):
        files = [SimpleNamespace(rfilename=file.name) for file in (tmp_path / name).iterdir()]
        return SimpleNamespace(sha="0", siblings=files)

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: tmp_path / name)
    monkeypatch.setenv("INFERRY_CACHE", str(tmp_path / "cache"))
    upside_down = data / "text/text_cls.jpg"
    assert texts(inferry.load("ocr")(upside_down)) == ["怪我咯"]
    assert "怪我咯" in command("run", "ocr", upside_down, program=BUILD / "bin/inferry").stdout
