import cv2
import numpy as np
import pytest
from helpers import BLUE, assert_within, color_classifier, fails, noise

import inferry


def preprocess_of(folder, text):
    (folder / "inferry.yaml").write_text(text)
    return inferry.Preprocess.from_config(folder)


def test_the_shared_model_folders(data):
    pixels = noise(333, 500)
    expected = np.full((416, 416, 3), 114, np.uint8)
    expected[:277] = cv2.resize(pixels[..., ::-1], (416, 277))
    assert_within(
        inferry.Preprocess.from_config(data / "models/yolox_nano")(pixels)[0],
        expected.transpose(2, 0, 1),
    )
    expected = (cv2.resize(pixels, (257, 257)) - 127.5) / 127.5
    assert_within(
        inferry.Preprocess.from_config(data / "models/deeplabv3_257")(pixels)[0], expected, 1e-5
    )


def test_every_step_survives_being_written_and_read_again(tmp_path):
    config = """
input: {color: bgr}
preprocess:
  - crop: {box: [1, 2, 90, 70], fill: [1, 2, 3]}
  - resize: {short: 50, max: 60, round: detr, multiple: 4, round_multiple: down, filter: lanczos}
  - warp: {matrix: [[1, 0.1, 0], [0, 1, 2]], size: [40, 44], border: replicate}
  - letterbox: {size: 64, stride: 16, only: shrink}
  - normalize: {scale: 1/255, mean: [0.1, 0.2, 0.3], std: 0.5}
  - pad: {square: true, align: bottom_right, fill: -1}
postprocess: {top_k: 2, activation: sigmoid}
"""
    folder = color_classifier(tmp_path, config=config)
    text = inferry.load(folder).to_yaml()
    expected = inferry.Preprocess.from_config(folder)(noise(80, 85))
    assert_within(preprocess_of(folder, text)(noise(80, 85)), expected)
    assert inferry.load(folder).to_yaml() == text


def test_letter_case_and_spelling_do_not_matter(tmp_path):
    typed = "Input: {Color: Gray, Layout: NHWC}\nPreprocess:\n\n  - Pad: {Size: 9, Align: Centre}\n"
    clean = (
        "input: {color: grey, layout: nhwc}\npreprocess:\n  - pad: {size: [9, 9], align: center}\n"
    )
    assert_within(
        preprocess_of(tmp_path, typed)(noise(5, 5)), preprocess_of(tmp_path, clean)(noise(5, 5))
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("task: classify\npreproces: []", ["line 2", "did you mean 'preprocess'"]),
        ("task: clasify", ["line 1", "did you mean 'classify'"]),
        ("preprocess:\n  - scale: 2\n  - normalise: {}", ["line 3", "did you mean 'normalize'"]),
        (
            "preprocess:\n  - resize:\n      size: 4\n      filtre: area",
            ["line 4", "did you mean 'filter'"],
        ),
        (
            "preprocess:\n  - resize: {size: 4, filter: bicubik}",
            ["line 2", "did you mean 'bicubic'"],
        ),
        ("preprocess:\n  - resize:\n    size: 4", ["line 3", "indent"]),
        ("preprocess:\n  - resize: {size: [4, 4, 3]}", ["line 2", "two numbers"]),
        ("preprocess:\n  - resize: {size: 22.4}", ["line 2", "whole number"]),
        ("preprocess:\n  - normalize: {mean: [0,5, 0,5, 0,5]}", ["line 2", "6 values"]),
        ("preprocess:\n  - scale: 2\n  - resize: {size: 4}", ["line 3", "before normalize"]),
        ("task: detect\nTask: classify", ["line 2", "twice"]),
        ("input: {dtype: int32}", ["line 1", "int32"]),
        ("postprocess: {score: 30}", ["line 1", "0 to 1"]),
        ("a: [1,\nb: }", ["line 2", "not valid YAML"]),
        ("preprocess:\n\t- scale: 2", ["line 2", "not tabs"]),
        ("task:\xa0detect\nmodel: a", ["non-breaking space"]),
        ("task: detect\rmodle: a", ["line 2", "did you mean 'model'"]),
        ("", ["empty"]),
    ],
)
def test_a_mistake_gets_its_line_and_the_nearest_word(tmp_path, text, words):
    with fails("invalid_config", "inferry.yaml", *words):
        preprocess_of(tmp_path, text)


def test_a_later_version_is_refused(tmp_path):
    with fails("unsupported", "version 1, not 2"):
        preprocess_of(tmp_path, "version: 2\nnew_key: 1")


def test_configs_past_the_limits_are_refused(tmp_path):
    laughs = "a0: &a0 [x, x]\n" + "".join(
        f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(25)
    )
    for text in (laughs, "a: " + "[" * 100 + "]" * 100, "a: &a [*a]", "#" * 9_000_000):
        with fails("limit_exceeded", "limit"):
            preprocess_of(tmp_path, text)


@pytest.mark.parametrize(
    "labels",
    [
        b"red\ngreen\nblue",
        b"\xef\xbb\xbfred\r\ngreen\r\nblue\r\n",
        b"red\rgreen\rblue\r",
        b"\nred \n\n green\nblue\t\n\n\n",
    ],
)
def test_label_files_as_people_save_them(tmp_path, labels):
    model = inferry.load(color_classifier(tmp_path, labels=labels))
    assert model.labels == ["red", "green", "blue"]
    assert model(BLUE).classes[0].label == "blue"


def test_a_blank_label_keeps_its_place_if_the_count_needs_it(tmp_path):
    result = inferry.load(color_classifier(tmp_path, labels=b"red\n\nblue\n"))(BLUE)
    assert [entry.label for entry in result.classes] == ["blue", "red", "1"]


@pytest.mark.parametrize(
    ("labels", "code", "words"),
    [
        (b"name\nred\ngreen\nblue\n", "invalid_model", ["3 classes", "4 labels"]),
        (b"red,green,blue\n", "invalid_model", ["3 classes", "1 labels"]),
        ("red\ngrün\nblue".encode("cp1252"), "invalid_config", ["line 2", "UTF-8"]),
        ("red\ngreen\nblue".encode("utf-16"), "invalid_config", ["UTF-8"]),
        (b"\n", "invalid_config", ["no labels"]),
    ],
)
def test_label_files_that_are_ambiguous_are_refused(tmp_path, labels, code, words):
    with fails(code, "labels.txt", *words):
        inferry.load(color_classifier(tmp_path, labels=labels))
