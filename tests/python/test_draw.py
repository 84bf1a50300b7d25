"""The command and the package. tests/cpp/draw_test.cpp has what is drawn."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import BUILD, assert_within, color_classifier, command, encoded, fails, flat
from PIL import Image

import inferry

RED, GREEN = flat((255, 0, 0), 200, 300), flat((0, 255, 0), 200, 300)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return color_classifier(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def model(folder):
    return inferry.load(folder)


@pytest.fixture
def run(folder, tmp_path):
    def run(*arguments, **settings):
        program = BUILD / "bin/inferry"
        return command("run", folder, *arguments, program=program, cwd=tmp_path, **settings)

    return run


def put(path, pixels=RED, file_format="PNG", **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(pixels, file_format, **settings))
    return path


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*.*")}


def test_a_drawing_is_an_array_and_a_file(model, tmp_path):
    drawing = model(RED).draw()
    pixels = np.asarray(drawing)
    assert (pixels.shape, pixels.dtype) == ((200, 300, 3), np.uint8)
    assert (pixels[:100] != RED[:100]).any()
    assert_within(pixels[100:], RED[100:])
    assert np.shares_memory(np.from_dlpack(drawing), drawing.numpy())
    for _ in range(2):
        drawing.save(tmp_path / "out.png")
    assert_within(Image.open(tmp_path / "out.png"), pixels)
    drawing.save(str(tmp_path / "out.JPG"))
    assert Image.open(tmp_path / "out.JPG").format == "JPEG"
    with fails("not_found", "gone/out.png"):
        drawing.save(tmp_path / "gone/out.png")


def test_a_drawing_is_upright_and_never_replaces_its_picture(model, tmp_path):
    file = put(tmp_path / "turned.jpg", RED, "JPEG", orientation=6)
    (tmp_path / "link.jpg").symlink_to(file)
    before = file.read_bytes()
    for drawing in (
        model(file).draw(),
        model(before).draw(file),
        model(before).draw(Image.open(file)),
    ):
        assert drawing.shape == (300, 200, 3)
        with fails("invalid_argument", "the picture that was drawn on"):
            drawing.save(tmp_path / "link.jpg")
    assert file.read_bytes() == before


def test_what_cannot_be_drawn(model):
    with fails("invalid_argument", "300 x 200", "200 x 300"):
        model(RED).draw(RED.transpose(1, 0, 2))
    (failed,) = model(["gone.png"])
    with fails("not_found", "gone.png"):
        failed.draw()
    assert failed._repr_png_() is None


def test_a_streams_results_draw_while_they_are_current(model):
    results = model.stream([RED, GREEN])
    first = next(results)
    assert_within(first.draw(), model(RED).draw())
    assert_within(next(results).draw(), model(GREEN).draw())
    with fails("invalid_argument", "pass it to draw()"):
        first.draw()
    assert_within(first.draw(RED), model(RED).draw())


def test_a_notebook_shows_a_result_at_a_modest_size(model):
    result = model(RED)
    assert_within(Image.open(io.BytesIO(result._repr_png_())), result.draw())
    assert Image.open(io.BytesIO(model(flat(9, 1000, 4000))._repr_png_())).size == (1280, 320)


def test_only_drawing_loads_its_libraries(folder, tmp_path):
    code = """
import inferry, sys
result = inferry.load(sys.argv[1])(sys.argv[2])
for _ in range(2):
    print("libinferry_text" in open("/proc/self/maps").read(), "PIL" in sys.modules)
    result._repr_png_()
"""
    done = command("-c", code, folder, put(tmp_path / "a.png"), program="python")
    assert done.stdout.split() == ["False", "False", "True", "False"], done.stderr


def test_the_command_draws_what_python_does(folder, model, tmp_path):
    file = put(tmp_path / "a.png")
    plain, drawn = (
        command("run", folder, file, *more) for more in ([], ["--draw", tmp_path / "x/y"])
    )
    assert (drawn.returncode, drawn.stdout, drawn.stderr) == (0, plain.stdout, "")
    assert_within(Image.open(tmp_path / "x/y/a.png"), model(file).draw())


def test_nothing_is_overwritten(run, tmp_path):
    put(tmp_path / "in/a/cat.png", RED)
    put(tmp_path / "in/b/cat.webp", GREEN, "WEBP", lossless=True)
    put(tmp_path / "in/b/dog.JPG", RED, "JPEG")
    put(tmp_path / f"in/{'猫' * 83}.png")
    put(tmp_path / "out/cat.png")
    (tmp_path / "out/cat-2.png").symlink_to(tmp_path / "in/a/cat.png")
    (tmp_path / "out/cat-3.png").symlink_to(tmp_path / "nothing.png")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    done = run("in", "--draw", "out")
    assert done.returncode == 0, done.stderr
    assert "in/b/cat.webp is drawn as out/cat-5.png" in done.stderr
    assert all(file.read_bytes() == content for file, content in before.items())
    assert not (tmp_path / "nothing.png").exists()
    assert Image.open(tmp_path / "out/cat-4.png").getpixel((299, 199)) == (255, 0, 0)
    assert Image.open(tmp_path / "out/cat-5.png").getpixel((299, 199)) == (0, 255, 0)
    assert Image.open(tmp_path / "out/dog.JPG").format == "JPEG"


def test_a_run_is_not_fed_its_own_drawings(run, tmp_path):
    for number in range(30):
        put(tmp_path / f"in/{number}.png", flat(9))
    assert len(run("in", "--draw", "in/out", "--json").stdout.splitlines()) == 30
    again = run("in", "--draw", "./in/out/", "--json")
    assert len(again.stdout.splitlines()) == 30
    assert "skipped in/out, where the drawings go" in again.stderr
    before = contents(tmp_path / "in")
    done = run("in", "in/out", "--draw", "in/out", "--json")
    assert len(done.stdout.splitlines()) == 30 + 60
    assert before.items() < contents(tmp_path / "in").items()


def test_standard_input_is_drawn_and_a_named_pipe_is_reported(run, model, tmp_path):
    file = put(tmp_path / "a.png")
    os.mkfifo(tmp_path / "pipe.png")
    with subprocess.Popen(["cp", file, tmp_path / "pipe.png"]), file.open() as stdin:
        done = run("-", "pipe.png", "gone.png", "--draw", "out", stdin=stdin)
    assert done.returncode == 1
    assert "pipe.png: a pipe cannot be read again" in done.stderr
    assert list(contents(tmp_path / "out")) == ["stdin.png"]
    assert_within(Image.open(tmp_path / "out/stdin.png"), model(file).draw())
    assert "--draw cannot create a.png/out" in run("a.png", "--draw", "a.png/out").stderr


def legend_with_fonts(tmp_path, label, **variables):
    model = color_classifier(tmp_path / "model", labels=f"{label}\nb\nc\n".encode())
    arguments = ["run", model, put(tmp_path / "a.png"), "--draw", tmp_path / "out"]
    done = command(*arguments, program=BUILD / "bin/inferry", env=os.environ | variables)
    assert (done.returncode, done.stderr) == (0, "")
    pixels = np.asarray(Image.open(tmp_path / "out/a.png"))
    (tmp_path / "out/a.png").unlink()
    return pixels


def test_a_letter_comes_from_the_next_font_that_has_it(tmp_path):
    fonts = tmp_path / "fonts"
    fonts.mkdir()
    (fonts / "broken.ttf").write_bytes(b"\0\1\0\0" + bytes(range(99)))
    (fonts / "latin.ttf").symlink_to(Path(sys.prefix) / "fonts/Inconsolata-Regular.ttf")

    def tells_apart(first, second):
        drawn = [legend_with_fonts(tmp_path, x, INFERRY_FONTS=str(fonts)) for x in (first, second)]
        return (drawn[0] != drawn[1]).any()

    assert not tells_apart("a Ж", "a Щ")
    (fonts / "cyrillic.ttf").symlink_to(Path(sys.prefix) / "fonts/Ubuntu-BI.ttf")
    assert tells_apart("a Ж", "a Щ")


def test_the_machines_fonts_come_after_our_own(tmp_path):
    # Only Ubuntu's fonts have its logo, at this private code.
    home = {"XDG_DATA_HOME": sys.prefix}
    logo, missing = (legend_with_fonts(tmp_path, x, **home) for x in ("\ue0ff", "\U000ffff0"))
    assert (logo != missing).any()


def test_shapes_need_no_font(tmp_path, data):
    photo = data / "coco/images/000000000139.jpg"
    drawn = []
    for variables in ({}, {"INFERRY_FONTS": str(tmp_path / "none")}):
        out = tmp_path / str(len(drawn))
        done = command(
            "run", data / "models/yolox_nano", "-", "--draw", out,
            stdin=photo.open(), env=os.environ | variables,
        )  # fmt: skip
        assert (done.returncode, done.stderr) == (0, "")
        pixels = np.asarray(Image.open(out / "stdin.png"))
        drawn.append((pixels != inferry.decode(photo).numpy()).any(2).sum())
    assert drawn[0] > drawn[1] > 2000
