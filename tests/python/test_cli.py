import json
import shutil
import subprocess

import pytest
from helpers import BLUE, BUILD, GREEN, RED, color_classifier, command, encoded

import inferry


@pytest.fixture(params=["inferry", BUILD / "bin/inferry"], ids=["python", "native"])
def run(request):
    return lambda *arguments, **settings: command(*arguments, program=request.param, **settings)


@pytest.fixture
def model(tmp_path):
    return color_classifier(tmp_path / "model")


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    (folder / "inner").mkdir(parents=True)
    for name, pixels in (
        ("b.PNG", GREEN),
        ("a.png", RED),
        ("inner/图片 1.png", BLUE),
        (".hidden.png", RED),
    ):
        (folder / name).write_bytes(encoded(pixels))
    (folder / "notes.txt").write_text("not a picture")
    (folder / "inner/loop").symlink_to(folder)
    return folder


def test_json_is_what_python_gives(run, model, photos):
    done = run("run", model, photos, "--json")
    expected = inferry.load(model)(
        [photos / "a.png", photos / "b.PNG", photos / "inner/图片 1.png"]
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["source"], line["classes"][0]["label"]) for line in lines] == [
        (r.source, r.classes[0].label) for r in expected
    ]
    assert lines[0].keys() == expected[0].to_dict().keys()
    assert done.returncode == 0
    assert "skipped 2 files" in done.stderr


def test_readable_output(run, model, photos):
    done = run("run", model, "a.png", "--top-k", "2", cwd=photos)
    assert (done.stdout, done.stderr) == ("a.png (10 x 12)\n   1.000  red\n   0.000  green\n", "")


def test_a_picture_on_standard_input(run, model, photos):
    with subprocess.Popen(["cat", photos / "b.PNG"], stdout=subprocess.PIPE) as writer:
        assert (
            json.loads(run("run", model, "-", "--json", stdin=writer.stdout).stdout)["classes"][0][
                "label"
            ]
            == "green"
        )


def test_bad_pictures_cost_their_own_results_and_the_exit_status(run, model, photos, tmp_path):
    (photos / "empty.jpg").touch()
    (tmp_path / "nothing").mkdir()
    done = run(
        "run",
        model,
        photos / "empty.jpg",
        photos / "a.png",
        "gone.jpg",
        tmp_path / "nothing",
        "--json",
    )
    codes = [json.loads(line).get("error", {}).get("code") for line in done.stdout.splitlines()]
    assert codes == ["invalid_picture", None, "not_found", "not_found"]
    assert done.returncode == 1
    for words in (
        "empty.jpg: the file is empty",
        "gone.jpg: No such file",
        "holds no pictures",
        "3 of 4",
    ):
        assert words in done.stderr


def test_names_and_labels_cannot_steer_the_terminal(run, tmp_path):
    model = color_classifier(tmp_path, labels="\x1b[2Jred\ngreen\n\x9bblue\n".encode())
    (tmp_path / "a\nb\x1b.png").write_bytes(encoded(RED))
    done = run("run", model, tmp_path / "a\nb\x1b.png", "gone\x1b")
    assert "a\\x0ab\\x1b.png" in done.stdout
    assert not {"\x1b", "\x9b"} & set(done.stdout + done.stderr)


def test_a_full_disk_is_an_error(model, photos):
    with open("/dev/full", "w") as full:
        assert (
            subprocess.run(["inferry", "run", model, photos], stdout=full, check=False).returncode
            == 1
        )


def test_inspect(run, model):
    text = run("inspect", model, "--engine", "onnxruntime").stdout
    for words in (
        "onnxruntime, because it was asked for",
        "x: float32 [batch, 3, side, side]",
        "- resize: {size: [8, 8]",
    ):
        assert words in text
    described = json.loads(run("inspect", model, "--json").stdout)
    assert described["outputs"] == [{"name": "y", "dtype": "float32", "shape": ["batch", 3]}]
    assert described["inferry_yaml"] == inferry.load(model).to_yaml()


def test_init_drafts_a_config_that_works_and_never_overwrites(run, tmp_path):
    folder = color_classifier(tmp_path, side=32)
    (folder / "inferry.yaml").unlink()
    assert "none" in run("inspect", folder / "model.onnx").stdout
    draft = run("init", folder / "model.onnx").stdout
    assert (folder / "inferry.yaml").read_text() == draft
    assert "size: [32, 32]" in draft
    assert all(
        "# guess" in line
        for line in draft.splitlines()
        if line.startswith(("task", "labels", "  - "))
    )
    assert inferry.load(folder)(BLUE).classes[0].label == "blue"

    (folder / "inferry.yaml").write_text("# mine")
    assert "not saved" in run("init", folder / "model.onnx").stderr
    assert (folder / "inferry.yaml").read_text() == "# mine"


def test_init_reads_the_layout_from_the_shape(run, data, tmp_path):
    file = shutil.copy(data / "models/deeplabv3_257/deeplab_v3_1_default_1.onnx", tmp_path)
    assert run("init", file).returncode == 0
    assert inferry.Preprocess.from_config(file)(RED).shape == (1, 257, 257, 3)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--help"], 0, "inspect"),
        (["run", "--help"], 0, "Example"),
        (["--version"], 0, inferry.__version__),
        (["run"], 2, "MODEL is required"),
        (["fly"], 2, "fly"),
        (["run", "gone.onnx", "a.jpg"], 1, "gone.onnx: no such file"),
        (["inspect", "gone.onnx", "--device", "gpu"], 1, "unknown device 'gpu'"),
    ],
)
def test_usage(run, arguments, status, words):
    done = run(*arguments)
    assert done.returncode == status
    assert words in done.stdout + done.stderr
