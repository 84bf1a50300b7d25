"""Models from the hub, or exported as `pull` would, give transformers' and timm's answers."""

import json

import numpy as np
import pytest
import timm
import torch
import transformers
from originals import transformers_models
from parity import assert_same_answers
from PIL import Image

import inferry


def outputs_of(network, processor, path):
    image = Image.open(path).convert("RGB")
    with torch.no_grad():
        return network(**processor(image, return_tensors="pt")), [image.size[::-1]]


def objects_of(network, processor, paths):
    found = []
    for path in paths:
        outputs, sizes = outputs_of(network, processor, path)
        (own,) = processor.post_process_object_detection(outputs, target_sizes=sizes)
        columns = (own[key].tolist() for key in ("labels", "scores", "boxes"))
        found.append([{"id": i, "score": s, "box": b} for i, s, b in zip(*columns, strict=True)])
    return found


def test_detr(photos):
    name = "facebook/detr-resnet-50"
    paths = photos[1::4]
    network = transformers.AutoModelForObjectDetection.from_pretrained(name)
    expected = objects_of(network, transformers.AutoImageProcessor.from_pretrained(name), paths)
    results = inferry.load(name, batch_size=4)(paths)
    assert_same_answers(results, expected)
    assert results[0].objects[0].label == "cat"


def test_rt_detr(tmp_path, photos):
    network, processor = transformers_models.rt_detr(tmp_path, photos)
    assert_same_answers(inferry.load(tmp_path)(photos), objects_of(network, processor, photos))


@pytest.mark.parametrize("classes", [19, 300])
def test_segformer(classes, tmp_path, photos):
    network, processor = transformers_models.segformer(tmp_path, classes, side=128)
    for path, result in zip(photos[:8], inferry.load(tmp_path)(photos[:8]), strict=True):
        (expected,) = processor.post_process_semantic_segmentation(
            *outputs_of(network, processor, path)
        )
        assert len(expected.unique()) > 3
        assert (result.mask.numpy() == expected.numpy()).mean() > 0.9999
        assert result.mask.dtype == ("uint8" if classes <= 256 else "int32")


def test_depth_anything(tmp_path, photos):
    network, processor = transformers_models.depth_anything(tmp_path, side=140)
    for path, result in zip(photos, inferry.load(tmp_path)(photos), strict=True):
        (found,) = processor.post_process_depth_estimation(*outputs_of(network, processor, path))
        expected = found["predicted_depth"].numpy()
        assert expected.std() > 0
        assert np.abs(result.map.numpy() - expected).max() < 1e-3 * expected.max()


def assert_same_embeddings(results, expected):
    for result, vector in zip(results, expected, strict=True):
        assert np.abs(result.embedding - vector.numpy()).max() < 1e-3


def test_dinov2(photos):
    name = "facebook/dinov2-small"
    network = transformers.AutoModel.from_pretrained(name)
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    expected = [outputs_of(network, processor, path)[0].pooler_output[0] for path in photos]
    assert_same_embeddings(inferry.load(name)(photos), expected)
    unit = inferry.load(name, normalize=True)(photos[0])
    assert_same_embeddings([unit], [expected[0] / expected[0].norm()])
    assert json.loads(unit.to_json())["embedding"] == pytest.approx(unit.embedding)


def test_vit_embeds_with_what_its_classifier_sees(photos):
    name = "google/vit-base-patch16-224"
    network = transformers.AutoModel.from_pretrained(name, add_pooling_layer=False)
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    paths = photos[:4]
    expected = [outputs_of(network, processor, path)[0].last_hidden_state[0, 0] for path in paths]
    assert_same_embeddings(inferry.load(name, task="embed")(paths), expected)


def test_timm_embeds_with_its_pooled_features(resnet18, photos):
    network = timm.create_model(
        "hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0
    ).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with torch.no_grad():
        expected = [network(transform(Image.open(path).convert("RGB"))[None])[0] for path in photos]
    assert_same_embeddings(inferry.load(resnet18, task="embed")(photos), expected)
