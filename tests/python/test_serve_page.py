"""What people read: the page in Chromium, the metrics and the OpenAPI description."""

import json
import os
import re
import shutil
import sys

import pytest
from helpers import RED, color_classifier, command, encoded
from serving import Server, as_json

from tools.extras import extra_packages

MARKUP = "<img src=x onerror=document.title='hacked'>"
NAME = "it's \"<b>$(a)\\ é"


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium")) and "CI" not in os.environ:
        pytest.skip("Chromium is not installed")
    sys.path.append(str(extra_packages("playwright==1.66.1")))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        browser.close()


@pytest.fixture
def colors(tmp_path):
    return color_classifier(tmp_path / "colors", labels=f"{MARKUP}\ngreen\nblue".encode())


def test_a_picture_from_the_key_to_the_copied_command(page, colors, tmp_path):
    picture = tmp_path / "it's; $(red).png"
    picture.write_bytes(encoded(RED))
    fetched, faults = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("pageerror", lambda fault: faults.append(fault))
    with Server(colors, f"{NAME}={colors}", "--api-key=secret") as server:
        page.goto(server.url)
        page.get_by_label("API key").fill("secret")
        page.keyboard.press("Tab")
        page.locator("#model").select_option(NAME)
        page.get_by_label("top_k").fill("2")
        page.keyboard.press("Tab")
        page.locator("#file").set_input_files(picture)
        page.locator("#answer li").first.wait_for()
        assert page.locator("#answer li :first-child").all_inner_texts() == [MARKUP, "green"]
        stages = page.locator("#times li :first-child").all_inner_texts()
        assert stages == ["queue", "preprocess", "network", "postprocess", "round trip"]
        assert (page.title(), page.locator("img, b").count(), faults) == ("Inferry", 0, [])
        assert all(url.startswith(server.url) for url in fetched)

        page.get_by_role("button", name="Copy").click()
        page.get_by_text("Copied").wait_for()
        copied = page.evaluate("navigator.clipboard.readText()")
        assert "secret" not in copied
        variables = {**os.environ, "INFERRY_API_KEY": "secret"}
        done = command("-c", copied, program="bash", cwd=tmp_path, env=variables)
        assert [entry["label"] for entry in json.loads(done.stdout)["classes"]] == [MARKUP, "green"]

        dropped = page.evaluate_handle(
            "() => { const d = new DataTransfer();"
            " d.items.add(new File(['text'], 'a.jpg')); return d }"
        )
        page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
        assert "not a JPEG" in page.locator("#message:visible").inner_text()


def test_masks_boxes_and_text_are_drawn_where_they_are(page, colors):
    import numpy as np
    from pycocotools import mask as coco

    pixels = np.zeros((100, 200), np.uint8, order="F")
    pixels[10:60, 20:50] = pixels[70:, 30:90] = 1
    mask = {"size": [100, 200], "counts": coco.encode(pixels)["counts"].decode()}
    result = {
        "width": 200,
        "height": 100,
        "segments": [{"id": 1, "label": MARKUP, "mask": mask}],
        "objects": [{"id": 2, "label": MARKUP, "box": [120, 40, 180, 90]}],
        "lines": [{"text": MARKUP, "polygon": [[100, 5], [110, 5], [110, 20], [100, 20]]}],
    }
    points = {(30, 30): True, (85, 95): True, (30, 65): False, (60, 30): False}
    points |= {(120, 70): True, (150, 70): False, (110, 10): True}
    with Server(colors) as server:
        page.goto(server.url)
        marked = page.evaluate(
            """async ([result, points]) => {
                const canvas = document.getElementById("canvas");
                await (await import("./drawing.js")).draw(canvas, null, result);
                const scale = canvas.width / result.width;
                const pen = canvas.getContext("2d");
                const at = ([x, y]) => pen.getImageData(x * scale, y * scale, 1, 1);
                return points.map((point) => at(point).data.some((value) => value < 255));
            }""",
            [result, list(map(list, points))],
        )
    assert marked == list(points.values())


def test_metrics_have_tritons_names_and_a_histogram_for_each_stage(colors):
    sys.path.append(str(extra_packages("prometheus_client==0.27.0")))
    from prometheus_client.parser import text_string_to_metric_families

    with Server(f"{NAME}={colors}") as server:
        path = "/v1/models/" + "".join(f"%{byte:02x}" for byte in NAME.encode()) + ":predict"
        assert [server.fetch(path, body)[0] for body in (encoded(RED),) * 3 + (b"x",)] == [
            200
        ] * 3 + [400]
        families = text_string_to_metric_families(server.fetch("/metrics")[1].decode())
    samples = [sample for family in families for sample in family.samples]

    def value(name, **labels):
        labels |= {"model": NAME, "version": "1"}
        (found,) = (
            s.value for s in samples if s.name.removesuffix("_total") == name and s.labels == labels
        )
        return found

    for name in ("request_success", "count", "exec_count"):
        assert value(f"nv_inference_{name}") == 3
    assert value("nv_inference_request_failure", reason="OTHER") == 1
    assert (
        value("nv_inference_request_duration_us")
        > value("nv_inference_compute_infer_duration_us")
        > 0
    )
    for stage in ("request", "queue", "preprocess", "network", "postprocess"):
        assert value("inferry_stage_seconds_bucket", stage=stage, le="+Inf") == 3


def test_every_path_of_the_openapi_description_answers(colors):
    bodies = {"predict": encoded(RED), "infer": as_json([[[[0.5]]] * 3])}
    with Server(colors, "--allow-loading") as server:
        description = server.fetch("/openapi.json")[1]
        for path, methods in description["paths"].items():
            body = bodies.get(re.split("[:/]", path)[-1], b"") if "post" in methods else None
            assert server.fetch(path.format(model="colors", version=1), body)[0] == 200, path
    for kind, name in re.findall(r"#/components/(\w+)/(\w+)", json.dumps(description)):
        assert name in description["components"][kind]
