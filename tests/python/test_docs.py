"""The manual's examples run as they are written."""

import re

import pytest
from helpers import CAT, ROOT, color_classifier, command, fails
from PIL import Image

import inferry

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
        )
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples(code, resnet18, tmp_path):
    Image.open(CAT).save(tmp_path / "cat.jpg")
    done = command("-c", code, program="python", cwd=tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("text", blocks("yaml"))
def test_yaml_examples(text, tmp_path):
    (color_classifier(tmp_path) / "inferry.yaml").write_text(text)
    assert len(inferry.load(tmp_path)(CAT).classes) == 3


@pytest.mark.parametrize("text", blocks("yml"))
def test_configs_of_other_tasks_lack_only_their_networks(text, tmp_path):
    (tmp_path / "inferry.yaml").write_text(text)
    (tmp_path / "labels.txt").write_text("a\n")
    with fails("not_found"):
        inferry.load(tmp_path)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, (page.name, path, anchor)


def test_the_demo(resnet18):
    assert "Egyptian cat" in command("demo", program=ROOT / "dev").stdout
