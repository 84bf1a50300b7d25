import sys
import types
from unittest import mock

import cv2
import numpy as np
import yaml

from tools.extras import extra_packages

SIDE = 320
CLASSES = 6
SCORE = 0.5


def _library():
    """ppdet.modeling, without the trackers and data loaders, which need more packages."""
    root = extra_packages("paddledet==2.6.0", "six==1.17.0")
    sys.path.append(str(root))
    package = sys.modules["ppdet"] = types.ModuleType("ppdet")
    package.__path__ = [str(root / "ppdet")]
    loaders = [f"ppdet.data.transform.{name}" for name in ("atss_assigner", "op_helper")]
    for name in ("sklearn", "lap", "motmetrics", *loaders):
        sys.modules[name] = mock.MagicMock()
    import paddle
    import ppdet.modeling

    return paddle, ppdet.modeling


def _suppression(paddle, iou, most):
    """What ppdet's MultiClassNMS calls, by the name that Paddle 3 has for it."""

    def nms(boxes, scores):
        rows, index, counts = paddle._C_ops.multiclass_nms3(
            boxes, scores, None, 0.3, 1000, most, iou, True, 1.0, -1
        )
        return rows, counts, index

    return nms


def _ppyoloe(paddle, modeling):
    small = {"width_mult": 0.25, "depth_mult": 0.33}
    head = modeling.PPYOLOEHead(
        [192, 96, 48], CLASSES, nms=_suppression(paddle, 0.7, 300), eval_size=[SIDE, SIDE]
    )
    network = modeling.PPYOLOE(
        modeling.CSPResNet(**small),
        modeling.CustomCSPPAN([64, 128, 256], [768, 384, 192], act="swish", **small),
        head,
        post_process=None,
    )
    return network, head, head.pred_cls, head.pred_reg


def _picodet(paddle, modeling):
    head = modeling.PicoHeadV2(
        modeling.PicoFeat(48, 48, 4, share_cls_reg=True, use_se=True),
        num_classes=CLASSES,
        fpn_stride=[8, 16, 32, 64],
        use_align_head=False,
        loss_class=types.SimpleNamespace(use_sigmoid=True),
        reg_max=7,
        feat_in_chan=48,
        nms=_suppression(paddle, 0.6, 100),
        cell_offset=0.5,
        eval_size=[SIDE, SIDE],
    )
    neck = modeling.LCPAN([48, 88, 176], 48, num_features=4)
    network = modeling.PicoDet(modeling.LCNet(0.35), neck, head)
    return network, head, head.head_cls_list, head.head_reg_list


def _inputs(paddle, path):
    pixels = cv2.imread(str(path))[..., ::-1]
    factors = SIDE / np.float32(pixels.shape[:2])
    resized = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)
    image = resized.transpose(2, 0, 1)[None].astype(np.float32) / 255
    return {"image": paddle.to_tensor(image), "scale_factor": paddle.to_tensor(factors[None])}


def _arrange(paddle, network, scorers, regressors, photo):
    """Fresh heads are all zeros. This makes a few dozen places score above SCORE."""
    for layer in (*scorers, *regressors):
        layer.weight.set_value(paddle.randn(layer.weight.shape) * 2 / layer.weight[0].size ** 0.5)
        layer.bias.set_value(paddle.zeros_like(layer.bias))
    network.eval()
    norms = [layer for layer in network.sublayers() if "BatchNorm" in type(layer).__name__]
    for layer in norms:
        layer.bias.set_value(paddle.ones_like(layer.bias))
        layer._momentum, layer._use_global_stats, layer.training = 0.0, False, True
    logits = []
    hooks = [
        layer.register_forward_post_hook(
            lambda _, __, output: logits.append(output.numpy().ravel())
        )
        for layer in scorers
    ]
    network(_inputs(paddle, photo))
    for layer in norms:
        layer._use_global_stats, layer.training = None, False
    for layer, hook in zip(scorers, hooks, strict=True):
        hook.remove()
        layer.bias.set_value(layer.bias - float(np.sort(np.concatenate(logits))[-41:-39].mean()))


def _save(paddle, network, outputs, names, folder, **config):
    class Deployed(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, image, scale_factor=None):
            network = self.network
            return outputs(network.neck(network.backbone({"image": image})), scale_factor)

    shapes = {"image": [1, 3, SIDE, SIDE], "scale_factor": [1, 2]}
    specs = [paddle.static.InputSpec(shapes[name], "float32", name) for name in names]
    paddle.jit.save(paddle.jit.to_static(Deployed(), specs, full_graph=True), str(folder / "model"))
    config |= {
        "draw_threshold": SCORE,
        "label_list": [f"class {number}" for number in range(CLASSES)],
        "Preprocess": [
            {"type": "Resize", "target_size": [SIDE, SIDE], "keep_ratio": False, "interp": 1},
            {"type": "NormalizeImage", "is_scale": True, "norm_type": "none"},
            {"type": "Permute"},
        ],
    }
    (folder / "infer_cfg.yml").write_text(yaml.safe_dump(config))


def _objects(paddle, network, photos):
    rows = (network(_inputs(paddle, path))["bbox"].numpy() for path in photos)
    return [
        [
            {"id": int(kind), "score": score, "box": box}
            for kind, score, *box in own
            if score > SCORE
        ]
        for own in rows
    ]


def answers(folder, photos):
    """Writes a folder for each way to export, and gives the whole network's objects for each."""
    paddle, modeling = _library()
    paddle.seed(0)
    both = ["image", "scale_factor"]
    network, head, *layers = _ppyoloe(paddle, modeling)
    _arrange(paddle, network, *layers, photos[0])
    found = dict.fromkeys(["nms", "no_nms", "no_postprocessing"], _objects(paddle, network, photos))
    for name, kept in zip(found, (2, 2, 1), strict=True):
        head.exclude_nms, head.exclude_post_process = name == "no_nms", kept == 1

        def outputs(features, scale_factor, kept=kept):
            return head.post_process(head(features), scale_factor)[:kept]

        _save(paddle, network, outputs, both[:kept], folder / name)

    network, pico_head, *layers = _picodet(paddle, modeling)
    _arrange(paddle, network, *layers, photos[0])
    found["picodet"] = _objects(paddle, network, photos)
    _save(
        paddle,
        network,
        lambda features, _: pico_head(features, False),
        both[:1],
        folder / "picodet",
        NMS={"nms_threshold": 0.6, "keep_top_k": 100},
        fpn_stride=[8, 16, 32, 64],
    )
    return found
