"""Real models by name. These tests need Hugging Face."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
import transformers
from helpers import BUILD, CAT, command, fails
from PIL import Image, ImageOps

import inferry
from inferry import _export
from inferry._staging import staged

RESNET18 = "timm/resnet18.a1_in1k"


def library_scores(name, paths):
    if name.startswith("timm/"):
        network = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))

        def logits(image):
            return network(transform(image)[None])
    else:
        network = transformers.AutoModelForImageClassification.from_pretrained(name)
        processor = transformers.AutoImageProcessor.from_pretrained(name)

        def logits(image):
            return network(**processor(image, return_tensors="pt")).logits

    with torch.no_grad():
        return [
            logits(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))[0].softmax(0).numpy()
            for path in paths
        ]


def assert_equals_library(results, expected):
    for result, scores in zip(results, expected, strict=True):
        assert result["classes"][0]["id"] == scores.argmax()
        for entry in result["classes"]:
            assert entry["score"] == pytest.approx(scores[entry["id"]], abs=1e-3)


@pytest.mark.parametrize("name", [RESNET18, "microsoft/resnet-50"])
def test_answers_are_the_librarys_from_python_the_command_and_cpp(name):
    folder = os.environ.get("INFERRY_TEST_DATA")
    paths = [
        CAT,
        *(
            sorted(os.scandir(f"{folder}/imagenet/images"), key=lambda entry: entry.name)
            if folder
            else []
        ),
    ]
    paths = [os.fspath(path) for path in paths]
    expected = library_scores(name, paths)
    results = inferry.load(name)(paths)
    assert "cat" in results[0].classes[0].label
    assert_equals_library([result.to_dict() for result in results], expected)
    for done in (
        command("run", name, *paths, "--json", "--engine", "onnxruntime"),
        command(name, *paths, program=BUILD / "bin/classify"),
    ):
        assert_equals_library([json.loads(line) for line in done.stdout.splitlines()], expected)


def test_a_pulled_model_is_a_plain_folder_that_works_offline(resnet18, tmp_path):
    assert {"model.onnx", "config.json", "labels.txt"} <= {path.name for path in resnet18.iterdir()}
    assert not any(path.is_symlink() for path in resnet18.iterdir())
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    done = command("run", RESNET18, CAT, env=offline)
    assert ("Egyptian cat" in done.stdout, done.stderr) == (True, "")
    assert (
        command("pull", RESNET18, "--out", tmp_path / "copy", env=offline).stdout
        == f"{tmp_path}/copy\n"
    )
    assert (
        "Egyptian cat"
        in command("run", tmp_path / "copy", CAT, program=BUILD / "bin/inferry").stdout
    )
    with fails("invalid_argument", "not an empty folder"):
        inferry.pull(RESNET18, tmp_path / "copy")


def test_a_name_that_cannot_be_fetched_leaves_nothing(tmp_path):
    done = command(
        "pull",
        "nobody/nothing",
        env={**os.environ, "HF_HUB_OFFLINE": "1", "INFERRY_CACHE": str(tmp_path)},
    )
    assert done.returncode == 1
    assert "nobody/nothing is no file or folder" in done.stderr
    assert not list((tmp_path / "models/nobody").iterdir())


def test_a_killed_pull_leaves_no_folder_and_concurrent_ones_export_once(tmp_path):
    settings = {
        "env": {**os.environ, "INFERRY_CACHE": str(tmp_path)},
        "stderr": subprocess.PIPE,
        "text": True,
    }
    target = tmp_path / "models" / RESNET18
    with subprocess.Popen(["inferry", "pull", RESNET18], **settings) as doomed:
        assert any("exporting" in line for line in doomed.stderr)
        doomed.kill()
    assert not target.exists()

    rivals = [subprocess.Popen(["inferry", "pull", RESNET18], **settings) for _ in range(2)]
    logs = [rival.communicate()[1] for rival in rivals]
    assert [rival.returncode for rival in rivals] == [0, 0]
    assert sum("exporting" in log for log in logs) == 1
    assert list(target.parent.iterdir()) == [target]
    assert inferry.load(target)(CAT).classes[0].label == "Egyptian cat"


def test_a_failure_while_staging_leaves_nothing(tmp_path):
    def fail_halfway():
        with staged(tmp_path / "model") as draft:
            draft.mkdir()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert not list(tmp_path.iterdir())


def test_an_export_that_differs_is_refused(resnet18):
    other = timm.create_model("resnet18").eval()
    with fails("invalid_model", "differs"):
        _export.check_export(
            RESNET18,
            lambda pixels: {"logits": other(pixels)},
            resnet18 / "model.onnx",
            [torch.from_numpy(np.ones((1, 3, 224, 224), np.float32))],
        )


def test_a_repositorys_code_is_never_run(tmp_path):
    config = {
        "architectures": ["OwnForImageClassification"],
        "auto_map": {"AutoModelForImageClassification": "own.Own"},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text("raise SystemExit")
    with fails("unsupported", "never runs"):
        _export.export("someone/own", tmp_path, config, tmp_path)
    assert "own" not in sys.modules
