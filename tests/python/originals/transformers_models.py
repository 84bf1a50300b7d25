"""Each saves a small seeded model in a folder, exports it, and gives the network and processor."""

import json

import torch
import transformers
from PIL import Image

from inferry import _export


def _published(folder, network, processor):
    network.eval().save_pretrained(folder)
    processor.save_pretrained(folder)
    _export.export("seeded", folder, json.loads((folder / "config.json").read_text()), folder)
    return network, processor


def _with_usual_variance(network):
    """The library's own start is so small that deep layers see only their biases."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    return network


def rt_detr(folder, photos, side=256, queries=50):
    torch.manual_seed(0)
    backbone = transformers.RTDetrResNetConfig(
        embedding_size=16,
        hidden_sizes=[16, 32, 48, 64],
        depths=[1] * 4,
        layer_type="basic",
        out_indices=[2, 3, 4],
    )
    config = transformers.RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=[32, 48, 64],
        encoder_hidden_dim=32,
        decoder_in_channels=[32] * 3,
        d_model=32,
        decoder_layers=1,
        num_queries=queries,
        num_labels=80,
        freeze_backbone_batch_norms=False,
    )
    network = _with_usual_variance(transformers.RTDetrForObjectDetection(config)).eval()
    processor = transformers.RTDetrImageProcessor(size={"height": side, "width": side})
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = 1.0
    with torch.no_grad():
        logits = network(**processor(Image.open(photos[0]), return_tensors="pt")).logits
        network.model.decoder.class_embed[-1].bias -= logits.flatten().topk(20).values[-1] - 0.01
    return _published(folder, network, processor)


def segformer(folder, classes, side):
    torch.manual_seed(0)
    config = transformers.SegformerConfig(
        depths=[1] * 4, decoder_hidden_size=32, num_labels=classes
    )
    network = _with_usual_variance(transformers.SegformerForSemanticSegmentation(config))
    processor = transformers.SegformerImageProcessor(size={"height": side, "width": side})
    return _published(folder, network, processor)


def depth_anything(folder, side):
    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(
        hidden_size=32,
        num_hidden_layers=4,
        num_attention_heads=2,
        image_size=side,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=32,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
    )
    network = _with_usual_variance(transformers.DepthAnythingForDepthEstimation(config))
    network.head.conv3.weight.data.abs_()
    processor = transformers.DPTImageProcessor(
        size={"height": side, "width": side}, keep_aspect_ratio=True, ensure_multiple_of=14
    )
    return _published(folder, network, processor)
