"""Publishers' configs give the tensor that the publisher's own code gives."""

import json

import numpy as np
import onnx
import publishers
import pytest
import transformers
import yaml
from helpers import assert_within, color_classifier, fails, noise
from PIL import Image

import inferry

SIZES = [(375, 500), (500, 333), (227, 227), (61, 700), (1400, 390), (48, 40), (1080, 1921)]
REFUSED = {
    "zoedepth_multiple_of_32": "ZoeDepthImageProcessor",
    "UVDoc": "UVDoc",
    "yolo_transformersjs_pad_size": "ImageFeatureExtractor",
}
# One level of OpenCV's bicubic, after the smallest of ImageNet's deviations.
ONE_LEVEL = 1 / 255 / 0.224 + 1e-5


def assert_equals_publisher(file, reference, tolerance=1e-5, sizes=SIZES):
    pre = inferry.Preprocess.from_config(file)
    for size in sizes:
        assert_within(pre(noise(*size)).numpy()[0], reference(file, noise(*size)), tolerance)


@pytest.mark.parametrize("folder", publishers.BY_FOLDER)
def test_shared_configs(data, folder, tmp_path):
    files = sorted((data / "configs" / folder).glob("*/*"))
    assert files
    for file in files:
        if file.parent.name in REFUSED:
            with fails("unsupported", file, REFUSED[file.parent.name]):
                inferry.Preprocess.from_config(file)
            continue
        assert_equals_publisher(
            file,
            publishers.BY_FOLDER[folder],
            ONE_LEVEL if "interp: 2" in file.read_text() else 1e-5,
        )
        from_windows = tmp_path / file.parent.name / file.name
        from_windows.parent.mkdir()
        from_windows.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
        assert_within(
            *(
                inferry.Preprocess.from_config(path)(noise(90, 70))
                for path in (from_windows.parent, file)
            )
        )


def written(folder, name, config):
    file = folder / name
    file.write_text(json.dumps(config) if name.endswith(".json") else yaml.safe_dump(config))
    return file


PROCESSORS = [
    "ViT",
    "DeiT",
    "Beit",
    "Siglip",
    "MobileNetV1",
    "MobileNetV2",
    "ConvNext",
    "EfficientNet",
    "MobileViT",
    "DPT",
    "CLIP",
    "ChineseCLIP",
    "Bit",
    "Blip",
    "OwlViT",
    "Pvt",
    "PoolFormer",
    "Levit",
    "Segformer",
    "RTDetr",
    "Sam",
    "Detr",
    "ConditionalDetr",
    "DeformableDetr",
    "GroundingDino",
    "Yolos",
    "MaskFormer",
    "Mask2Former",
]
VARIANTS = [
    (
        "ViT",
        {
            "size": {"max_height": 100, "max_width": 77},
            "do_pad": True,
            "pad_size": {"height": 100, "width": 80},
        },
    ),
    (
        "ViT",
        {"size": [40, 50], "resample": 1, "do_rescale": False, "image_mean": 100, "image_std": 50},
    ),
    ("CLIP", {"size": 64, "crop_size": {"height": 80, "width": 31}}),
    ("ConvNext", {"size": 224, "crop_pct": 0.9}),
    ("PoolFormer", {"size": {"height": 100, "width": 120}, "crop_size": 90}),
    (
        "EfficientNet",
        {
            "rescale_offset": True,
            "rescale_factor": 1 / 127.5,
            "do_center_crop": True,
            "resample": 0,
        },
    ),
    (
        "DPT",
        {
            "keep_aspect_ratio": True,
            "ensure_multiple_of": 14,
            "size": {"height": 518, "width": 518},
        },
    ),
    ("DPT", {"do_resize": False, "do_pad": True, "size_divisor": 32}),
    ("Detr", {"size": 300, "max_size": 500}),
    ("Yolos", {"size": {"shortest_edge": 512, "longest_edge": 864}}),
]


@pytest.mark.parametrize(("name", "settings"), [*((name, {}) for name in PROCESSORS), *VARIANTS])
def test_transformers_families(tmp_path, name, settings):
    file = written(
        tmp_path,
        "preprocessor_config.json",
        {"image_processor_type": f"{name}ImageProcessor", **settings},
    )
    assert_equals_publisher(file, publishers.of_transformers, sizes=SIZES[:5])


def test_a_missing_processor_type_comes_from_the_model(tmp_path):
    file = written(tmp_path, "preprocessor_config.json", {"size": 224, "crop_pct": 0.875})
    with fails("invalid_config", "image_processor_type"):
        inferry.Preprocess.from_config(file)
    written(tmp_path, "config.json", {"model_type": "resnet"})
    expected = transformers.AutoImageProcessor.from_pretrained(tmp_path)(
        Image.fromarray(noise(300, 400)), return_tensors="np"
    )
    assert_within(
        inferry.Preprocess.from_config(tmp_path)(noise(300, 400)), expected.pixel_values, 1e-5
    )


def test_detr_pads_a_batch_and_gives_its_mask(tmp_path):
    file = written(
        tmp_path, "preprocessor_config.json", {"image_processor_type": "DetrImageProcessor"}
    )
    pictures = [noise(300, 400), noise(500, 200)]
    expected = transformers.DetrImageProcessor()(pictures, return_tensors="pt")
    batch = inferry.Preprocess.from_config(file)(pictures)
    assert_within(batch, expected.pixel_values, 1e-5)
    assert_within(batch.mask, expected.pixel_mask)


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
@pytest.mark.parametrize(
    ("size", "share", "interpolation"),
    [((224, 224), 0.95, "bicubic"), ((96, 160), 0.875, "bilinear"), ((64, 64), 1.15, "lanczos")],
)
def test_timm_modes(tmp_path, mode, size, share, interpolation):
    config = {
        "input_size": [3, *size],
        "crop_pct": share,
        "crop_mode": mode,
        "interpolation": interpolation,
    }
    assert_equals_publisher(
        written(tmp_path, "config.json", {"pretrained_cfg": config}), publishers.of_timm
    )


def test_crop_offsets_round_as_each_library_does(tmp_path):
    columns = np.broadcast_to(np.arange(227, dtype=np.uint8)[:, None], (224, 227, 3))
    plain = {"do_resize": False, "do_rescale": False, "do_normalize": False}
    hub = written(
        tmp_path,
        "preprocessor_config.json",
        {"image_processor_type": "CLIPImageProcessor", **plain},
    )
    assert inferry.Preprocess.from_config(hub)(columns).numpy()[0, 0, 0, 0] == 1
    config = {"input_size": [3, 224, 224], "crop_pct": 1, "mean": [0], "std": [1 / 255]}
    assert (
        inferry.Preprocess.from_config(
            written(tmp_path, "config.json", {"pretrained_cfg": config})
        )(columns).numpy()[0, 0, 0, 0]
        == 2
    )


@pytest.mark.parametrize(
    "config",
    [
        {"task": "classify", "imgsz": [224, 224]},
        {"task": "pose", "imgsz": [384, 640]},
        {"task": "obb", "imgsz": [640, 640], "args": {"dynamic": True}},
    ],
)
def test_ultralytics_tasks(tmp_path, config):
    assert_equals_publisher(
        written(tmp_path, "metadata.yaml", {"stride": 32, **config}), publishers.of_ultralytics
    )


def test_ultralytics_metadata_inside_the_network(tmp_path):
    network = onnx.load(color_classifier(tmp_path / "source") / "model.onnx")
    onnx.helper.set_model_props(
        network,
        {
            "task": "classify",
            "imgsz": "[32, 32]",
            "names": str({0: "red", 1: "it's green", 2: "blue"}),
        },
    )
    onnx.save(network, tmp_path / "best.onnx")
    assert inferry.load(tmp_path / "best.onnx").labels == ["red", "it's green", "blue"]
    assert inferry.Preprocess.from_config(tmp_path / "best.onnx")(noise(50, 60)).shape == (
        1,
        3,
        32,
        32,
    )


@pytest.mark.parametrize(
    "resize",
    [
        {"size": [160, 80]},
        {"resize_short": 100, "backend": "pil", "interpolation": "bicubic"},
        {"size": 96, "interpolation": "area"},
    ],
)
def test_paddleclas_resizes(tmp_path, resize):
    steps = [
        {"ResizeImage": resize},
        {"CropImage": {"size": [77, 64]}},
        {"NormalizeImage": {"scale": "1./255.", "order": ""}},
        {"ToCHWImage": None},
    ]
    assert_equals_publisher(
        written(tmp_path, "any.yaml", {"PreProcess": {"transform_ops": steps}}),
        publishers.of_paddleclas,
    )


def test_paddledetection_keeps_the_ratio_by_factors(tmp_path):
    steps = [
        {"type": "Resize", "target_size": [200, 333], "keep_ratio": True, "interp": 1},
        {"type": "Permute"},
        {"type": "PadStride", "stride": 32},
    ]
    assert_equals_publisher(
        written(tmp_path, "infer_cfg.yml", {"Preprocess": steps}), publishers.of_paddledetection
    )


@pytest.mark.parametrize(
    "steps",
    [
        [{"type": "Resize", "target_size": [200, 100]}],
        [{"type": "Resize", "target_size": [200, 100], "keep_ratio": True, "size_divisor": 32}],
        [{"type": "ResizeByShort", "short_size": 64}],
        [{"type": "LimitLong", "max_long": 512, "min_long": 256}],
        [
            {"type": "ResizeByLong", "long_size": 128},
            {"type": "Padding", "target_size": [140, 128]},
        ],
    ],
)
def test_paddleseg_transforms(tmp_path, steps):
    file = written(
        tmp_path, "deploy.yaml", {"Deploy": {"transforms": [*steps, {"type": "Normalize"}]}}
    )
    assert_equals_publisher(file, publishers.of_paddleseg)


def test_paddlex_text_detection_that_limits_the_short_side(tmp_path):
    steps = [
        {"DecodeImage": {"img_mode": "BGR"}},
        {"DetResizeForTest": {"resize_long": 736}},
        {"NormalizeImage": {"order": "hwc"}},
        {"ToCHWImage": None},
    ]
    config = {
        "Global": {"model_name": "PP-OCRv4_mobile_seal_det"},
        "PreProcess": {"transform_ops": steps},
    }
    assert_equals_publisher(written(tmp_path, "inference.yml", config), publishers.of_paddlex)


@pytest.mark.parametrize(
    ("name", "config", "word"),
    [
        (
            "a.json",
            {"image_processor_type": "ViTImageProcessor", "do_color_quantize": True},
            "do_color_quantize",
        ),
        ("a.json", {"image_processor_type": "ViTImageProcessor", "resample": 5}, "resample"),
        ("a.json", {"image_processor_type": "DonutImageProcessor"}, "DonutImageProcessor"),
        (
            "a.json",
            {"pretrained_cfg": {"input_size": [3, 8, 8], "interpolation": "random"}},
            "random",
        ),
        ("a.yml", {"Preprocess": [{"type": "WarpAffine"}]}, "WarpAffine"),
        ("a.yml", {"PreProcess": {"transform_ops": [{"RandFlipImage": None}]}}, "RandFlipImage"),
        ("a.yml", {"Deploy": {"transforms": [{"type": "RandomBlur"}]}}, "RandomBlur"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, name, config, word):
    with fails("unsupported", name, word):
        inferry.Preprocess.from_config(written(tmp_path, name, config))


def test_an_unknown_setting_of_a_paddle_step_is_refused(tmp_path):
    file = written(
        tmp_path, "a.yml", {"Preprocess": [{"type": "Resize", "target_size": 8, "sharpen": True}]}
    )
    with fails("invalid_config", "Resize", "sharpen"):
        inferry.Preprocess.from_config(file)
