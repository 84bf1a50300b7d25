import os

import cv2
import numpy as np
import torch
from pycocotools import mask as coco_mask


def _library(folder):
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    os.environ.setdefault("YOLO_CONFIG_DIR", str(folder))
    import ultralytics

    ultralytics.settings.update(sync=False)
    return ultralytics


def _last_layers(head, *branches):
    for branch in branches:
        for prefix in ("", "one2one_"):
            yield from (level[-1] for level in getattr(head, prefix + branch, None) or ())


def _arrange(network, photos, side, crowd):
    """Fresh weights see nothing. This makes about `crowd` places of a photo score above 0.25."""
    pictures = [cv2.resize(cv2.imread(str(path)), (side, side))[..., ::-1] for path in photos[:4]]
    batch = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255
    head = network.model[-1]
    is_detr = hasattr(head, "dec_score_head")
    scorers = list(head.dec_score_head if is_detr else _last_layers(head, "cv3"))
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            # Without this the network is chaotic, and its masks are noise.
            layer.bias.data.fill_(1.0)
    for layer in scorers:
        layer.bias.data.zero_()
        layer.weight.data *= 4
    for layer in _last_layers(head, "cv2"):
        # Boxes of a few cells, and not all of one size.
        bins = layer.bias.numel() // 4
        layer.bias.data = -0.3 * torch.arange(bins).repeat(4) + 3
    logits = []
    for layer in scorers:
        layer.register_forward_hook(lambda _, __, output: logits.append(output))
    network.eval()
    for layer in network.modules():
        layer.training = isinstance(layer, torch.nn.BatchNorm2d)
    with torch.no_grad():
        network(batch)
    best = torch.cat([(out.amax(-1) if is_detr else out.amax(1)).flatten() for out in logits])
    share = min(crowd * len(batch) / len(best), 0.9)
    for layer in scorers:
        layer._forward_hooks.clear()
        layer.bias.data -= best.quantile(1 - share) + np.log(3)
    network.eval()


def exported(folder, architecture, photos, side=320, crowd=60, **export):
    """The ONNX file that Ultralytics writes for a seeded model, and the class that loads it."""
    library = _library(folder)
    kind = library.RTDETR if "rtdetr" in architecture else library.YOLO
    torch.manual_seed(0)
    model = kind(f"{architecture}.yaml")
    _arrange(model.model, photos, side, crowd)
    model.save(folder / f"{architecture}.pt")
    file = kind(folder / f"{architecture}.pt").export(
        format="onnx", imgsz=side, simplify=False, opset=17, **export
    )
    return file, kind


def _objects(result):
    boxes = result.boxes if result.obb is None else result.obb
    for i in range(len(boxes)):
        found = {"id": int(boxes.cls[i]), "score": float(boxes.conf[i])}
        found["box"] = boxes.xyxy[i].tolist()
        if result.obb is not None:
            found["polygon"] = boxes.xyxyxyxy[i].tolist()
        if result.masks is not None:
            found["mask"] = coco_mask.encode(np.asfortranarray(result.masks.data[i].numpy()))
        if result.keypoints is not None:
            found["keypoints"] = result.keypoints.data[i].tolist()
        yield found


def answers(folder, cases, photos):
    """The file and its objects, for each (architecture, export settings, predict settings)."""
    found = []
    for number, (architecture, export, predict) in enumerate(cases):
        (own := folder / str(number)).mkdir()
        file, kind = exported(own, architecture, photos, **export)
        model = kind(file)
        results = (model(path, imgsz=320, retina_masks=True, **predict)[0] for path in photos)
        found.append((file, [list(_objects(result)) for result in results]))
    return found
