"""The tables for engines and the executor."""

import ctypes
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import inferry
from bench import photos
from bench.measuring import each, integers, native
from bench.timing import Table, best_times, ratio

NATIVE = ("onnxruntime", "openvino")
RESNET18 = "timm/resnet18.a1_in1k"
MOBILENET = "timm/mobilenetv3_small_100.lamb_in1k"
PICTURE = (1, 3, 224, 224)


def write_tiny_model(file: Path) -> None:
    x, y = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 4]) for name in "xy"
    )
    graph = onnx.helper.make_graph([onnx.helper.make_node("Relu", ["x"], ["y"])], "tiny", [x], [y])
    onnx.save(
        onnx.helper.make_model(
            graph, opset_imports=[onnx.helper.make_opsetid("", 18)], ir_version=9
        ),
        file,
    )


def _library(engine: str) -> str:
    if engine == "openvino":
        return os.environ["INFERRY_OPENVINO_LIBRARY"]
    return str(next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")))


def layer() -> None:
    table = Table(
        "The cost of the layer, in microseconds a call",
        "model",
        "from",
        "engine",
        "its own API",
        "Session",
        "difference",
    )
    with tempfile.NamedTemporaryFile(suffix=".onnx") as tiny:
        write_tiny_model(Path(tiny.name))
        cases = [
            ("one Relu", tiny.name, (1, 4), 2000),
            ("ResNet-18", str(inferry.pull(RESNET18) / "model.onnx"), PICTURE, 1),
        ]
        for name, file, shape, times in cases:
            rows = {}
            for engine in NATIVE:
                calls = (
                    native.new_call(
                        file.encode(), engine.encode(), path.encode(), len(shape), integers(shape)
                    )
                    for path in (_library(engine), "")
                )
                rows["C++", engine] = [
                    partial(native.repeat_call, ctypes.c_void_p(call), times) for call in calls
                ]
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            own, session = (
                onnxruntime.InferenceSession(file, options),
                inferry.Session(file, engine="onnxruntime", threads=1),
            )
            inputs = [{session.inputs[0].name: np.zeros(shape, np.float32)}] * times
            rows["Python", "onnxruntime"] = [
                each(partial(own.run, [session.outputs[0].name]), inputs),
                each(session.run, inputs),
            ]
            for labels, works in rows.items():
                theirs, ours = (1e6 * time / times for time in best_times(works, 3))
                table.row(
                    name,
                    *labels,
                    f"{theirs:.2f}",
                    f"{ours:.2f}",
                    f"{ours - theirs:+.2f} ({ours / theirs - 1:+.1%})",
                )


def engines() -> None:
    table = Table(
        "Engines on one thread, in milliseconds",
        "model",
        *NATIVE,
        "loading: onnxruntime",
        "openvino",
        "auto takes",
    )
    shared = photos.data_folder() / "models"
    models = {
        MOBILENET: PICTURE,
        RESNET18: PICTURE,
        "microsoft/resnet-50": PICTURE,
        "google/vit-base-patch16-224": PICTURE,
        "Xenova/all-MiniLM-L6-v2": (1, 32),
        shared / "yolox_nano": (1, 3, 416, 416),
        shared / "ultraface_rfb_320": (1, 3, 240, 320),
        shared / "deeplabv3_257": (1, 257, 257, 3),
        shared / "ppocrv3_det_ch": (1, 3, 640, 640),
        shared / "ppocr_v2_cls": (1, 3, 48, 192),
        shared / "ppocr_v2_rec_en": (1, 3, 32, 320),
        shared / "pplcnet_x0_25_textline_ori": (1, 3, 80, 160),
    }
    with tempfile.TemporaryDirectory() as folder:
        write_tiny_model(tiny := Path(folder, "one Relu.onnx"))
        for model, shape in {**models, tiny: (1, 4)}.items():
            loads = [partial(inferry.Session, model, engine=engine, threads=1) for engine in NATIVE]
            sessions = [load() for load in loads]
            inputs = {info.name: np.ones(shape, info.dtype) for info in sessions[0].inputs}
            times = best_times([partial(session.run, inputs) for session in sessions]) + best_times(
                loads, 0, 1
            )
            table.row(
                Path(model).name,
                *(1e3 * time for time in times),
                inferry.Session(model, threads=1).engine,
            )


def streams() -> None:
    table = Table(
        "JPEG files to answers",
        "model",
        "engine",
        "a second, 1 thread",
        "2 threads",
        "gain",
        "alone, 1 thread (ms)",
        "2 threads",
    )
    for name, count in ((MOBILENET, 300), (RESNET18, 60)):
        files = photos.files("imagenet")[:count]
        for engine in NATIVE:
            models = [inferry.load(name, engine=engine, threads=threads) for threads in (1, 2)]
            one, two = best_times([partial(model, files) for model in models], 0, 4)
            alone = best_times([each(model, files[:10]) for model in models])
            table.row(
                Path(name).name,
                engine,
                count / one,
                count / two,
                ratio(one, two),
                *(100 * time for time in alone),
            )


def _resident_megabytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def shapes() -> None:
    table = Table(
        "Megabytes added by 500 input shapes",
        "engine",
        "model",
        "after 100",
        "after 500",
        "after a second pass",
    )
    pages = [(32 * rows, 32 * columns) for rows in range(1, 21) for columns in range(1, 26)]
    lines = [(48, width) for width in range(64, 564)]
    # Paddle takes many minutes over the pages.
    cases = [
        *((engine, "ppocrv3_det_ch", pages) for engine in NATIVE),
        ("paddle", "ppocr_v2_cls", lines),
    ]
    for engine, model, sizes in cases:
        shuffled = np.random.default_rng(0).permutation(sizes).tolist()
        session = inferry.Session(photos.data_folder() / "models" / model, engine=engine)
        start, added = _resident_megabytes(), []
        for part in (shuffled[:100], shuffled[100:], shuffled):
            for size in part:
                session.run({"x": inferry.Tensor.zeros((1, 3, *size))})
            added.append(_resident_megabytes() - start)
        table.row(engine, model, *added)
