import gc
import itertools
import json
import math
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import torch
from helpers import BLUE, GREEN, RED, color_classifier, encoded, fails, flat, noise

import inferry


def best(results):
    return [result.error.code if result.error else result.classes[0].label for result in results]


@pytest.fixture
def model(tmp_path):
    return inferry.load(color_classifier(tmp_path))


def test_a_result(model, tmp_path):
    (tmp_path / "green.png").write_bytes(encoded(GREEN))
    result = model(tmp_path / "green.png")
    total = math.exp(10) + 2
    assert result.to_dict() == {
        "source": str(tmp_path / "green.png"),
        "width": 10,
        "height": 12,
        "classes": [
            {"id": 1, "label": "green", "score": pytest.approx(math.exp(10) / total)},
            {"id": 0, "label": "red", "score": pytest.approx(1 / total, rel=1e-4)},
            {"id": 2, "label": "blue", "score": pytest.approx(1 / total, rel=1e-4)},
        ],
    }
    assert json.loads(result.to_json()) == result.to_dict()
    assert model(GREEN).source is None


def test_one_bad_picture_raises_and_in_a_list_costs_only_its_own_result(model, tmp_path):
    with fails("not_found", "gone.jpg"):
        model(tmp_path / "gone.jpg")
    pictures = [RED, tmp_path / "gone.jpg", encoded(noise(99, 99), "JPEG")[:-900], None, BLUE]
    expected = ["red", "not_found", "invalid_picture", "invalid_picture", "blue"]
    assert best(model(pictures)) == best(model.stream(iter(pictures))) == expected
    error = model(pictures)[1].to_dict()["error"]
    assert error == {
        "code": "not_found",
        "message": f"{tmp_path}/gone.jpg: No such file or directory",
    }
    assert model([]) == []


def test_errors_can_cross_processes():
    error = pickle.loads(pickle.dumps(inferry.Error("why", "not_found")))
    assert (str(error), error.code) == ("why", "not_found")


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino"])
@pytest.mark.parametrize(("batch", "batch_size"), [("batch", 1), ("batch", 4), (1, 4), (3, 1)])
def test_a_result_does_not_depend_on_its_batch_mates(tmp_path, engine, batch, batch_size):
    folder = color_classifier(
        tmp_path, batch, None, "preprocess:\n  - resize: {short: 8}\n  - scale: 1/255\n"
    )
    model = inferry.load(folder, engine=engine, batch_size=batch_size)
    pictures = [noise(8, 8 + i % 3 * 4, seed=i) if i % 7 else b"junk" for i in range(600)]
    for picture, result in zip(pictures, model(pictures), strict=True):
        if isinstance(picture, bytes):
            assert result.error.code == "invalid_picture"
            continue
        alone = {entry.id: entry.score for entry in model(picture).classes}
        assert {entry.id: entry.score for entry in result.classes} == pytest.approx(alone, abs=1e-4)


def test_threads_share_a_model(model):
    pictures = [noise(30, 40, seed=seed) for seed in range(300)]
    expected = [model(picture).classes[0].score for picture in pictures]
    with ThreadPoolExecutor(4) as pool:
        assert [result.classes[0].score for result in pool.map(model, pictures)] == pytest.approx(
            expected, abs=1e-5
        )


def test_a_stream_reads_only_a_little_ahead(model):
    taken = itertools.count()
    stream = model.stream(RED for _ in taken)
    assert best(itertools.islice(stream, 500)) == ["red"] * 500
    del stream
    gc.collect()
    assert next(taken) < 500 + 8 * len(os.sched_getaffinity(0))


def test_a_stream_may_reuse_its_frame(model):
    def frames():
        frame = flat(0, 400, 400)
        for i in range(90):
            frame[:] = np.roll([255, 0, 0], i)
            yield frame

    assert best(model.stream(frames())) == ["red", "green", "blue"] * 30


def test_a_streams_source_raises_after_the_earlier_results(model):
    def frames():
        yield from (RED, BLUE)
        raise ZeroDivisionError

    stream = model.stream(frames())
    assert best(itertools.islice(stream, 2)) == ["red", "blue"]
    with pytest.raises(ZeroDivisionError):
        next(stream)


def test_probabilities_are_not_put_through_softmax_again(tmp_path):
    file = color_classifier(tmp_path) / "model.onnx"
    expected = inferry.load(tmp_path)(RED).classes[0].score
    network = onnx.load(file)
    network.graph.node[-1].output[0] = "logits"
    network.graph.node.append(onnx.helper.make_node("Softmax", ["logits"], ["y"]))
    onnx.save(network, file)
    assert inferry.load(tmp_path)(RED).classes[0].score == pytest.approx(expected)


def test_settings_of_the_scores(tmp_path):
    folder = color_classifier(
        tmp_path, config="preprocess: [scale: 1/2550]\npostprocess: {activation: sigmoid}"
    )
    (entry,) = inferry.load(folder, top_k=1)(flat((0, 255, 0), 4, 4)).classes
    assert (entry.label, entry.score) == ("green", pytest.approx(1 / (1 + math.exp(-1))))


def test_without_labels_the_label_is_the_id(tmp_path):
    (color_classifier(tmp_path) / "inferry.yaml").write_text("task: classify")
    assert inferry.load(tmp_path)(BLUE).classes[0].label == "2"


def test_an_output_that_is_not_finite_is_an_error(tmp_path):
    network = onnx.load(color_classifier(tmp_path) / "model.onnx")
    network.graph.node[-1].CopyFrom(onnx.helper.make_node("Div", ["mean", "mean"], ["y"]))
    onnx.save(network, tmp_path / "model.onnx")
    (result,) = inferry.load(tmp_path, engine="onnxruntime")([RED])
    assert "not finite" in json.loads(result.to_json())["error"]["message"]


def test_a_hosted_engine_runs_on_the_executors_threads(tmp_path):
    class Means(torch.nn.Module):
        def forward(self, x):
            return x.mean((2, 3))

    program = torch.export.export(Means(), (torch.ones(2, 3, 8, 8),))
    torch.export.save(program, color_classifier(tmp_path) / "model.pt2")
    assert (
        best(inferry.load(tmp_path, engine="torch")([RED, GREEN, BLUE] * 9))
        == ["red", "green", "blue"] * 9
    )


def test_a_model_that_does_not_fit_its_config_is_refused_at_load(tmp_path):
    with fails("invalid_argument", "[batch, 3, 16, 16]", "[1, 3, 8, 8]"):
        inferry.load(color_classifier(tmp_path, side=16))
    (tmp_path / "inferry.yaml").unlink()
    with fails("invalid_config", "inferry init"):
        inferry.load(tmp_path / "model.onnx")
    (tmp_path / "model.onnx").unlink()
    with fails("not_found", "no network"):
        inferry.load(tmp_path)
    with fails("not_found", "no such file"):
        inferry.load("models/net.onnx")
