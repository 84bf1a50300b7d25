"""A timm or transformers model, as a module from pixels to the outputs that its task needs."""

from pathlib import Path
from typing import Any

import torch

from inferry._error import Error, require

type Outputs = dict[str, torch.Tensor]

# By what the name of a model's class holds: the class that loads it, and the outputs to keep.
_KINDS = {
    "ForImageClassification": ("AutoModelForImageClassification", ("logits",)),
    "ForObjectDetection": ("AutoModelForObjectDetection", ("logits", "pred_boxes")),
    "ForSemanticSegmentation": ("AutoModelForSemanticSegmentation", ("logits",)),
    "ForDepthEstimation": ("AutoModelForDepthEstimation", ("predicted_depth",)),
}


class _Original(torch.nn.Module):
    """`fields` is None for a network that returns its logits bare."""

    def __init__(
        self, network: torch.nn.Module, fields: tuple[str, ...] | None, classifier: object = None
    ) -> None:
        super().__init__()
        self.network = network
        self.fields = fields
        self.classifiers = [classifier] if isinstance(classifier, torch.nn.Module) else []

    def forward(self, pixel_values: torch.Tensor) -> Outputs:
        # What a classifier's last layer sees is its embedding of the picture.
        seen: list[torch.Tensor] = []
        hooks = [
            layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
            for layer in self.classifiers
        ]
        if self.fields is None:
            outputs = {"logits": self.network(pixel_values)}
        else:
            everything = self.network(pixel_values=pixel_values)
            outputs = {field: everything[field] for field in self.fields}
        for hook in hooks:
            hook.remove()
        if seen and seen[0].shape[1:].numel() == seen[0].shape[1]:
            outputs["embedding"] = seen[0].flatten(1)
        return outputs


class _Embedder(torch.nn.Module):
    def __init__(self, network: torch.nn.Module, has_pooler: bool = True) -> None:
        super().__init__()
        self.network = network
        self.has_pooler = has_pooler

    def forward(self, pixel_values: torch.Tensor) -> Outputs:
        found = getattr(self.network, "get_image_features", self.network)(pixel_values)
        if not isinstance(found, torch.Tensor):
            is_pooled = self.has_pooler and "pooler_output" in found
            found = found["pooler_output"] if is_pooled else found["last_hidden_state"][:, 0]
        return {"embedding": found.flatten(1)}


def _from_timm(name: str, snapshot: Path) -> torch.nn.Module:
    require(f"exporting {name}", "export", "timm")
    import timm

    network = timm.create_model(f"local-dir:{snapshot}", pretrained=True, exportable=True)
    if network.num_classes == 0:
        return _Embedder(network)
    return _Original(network, None, network.get_classifier())


def _from_transformers(name: str, snapshot: Path, config: dict[str, Any]) -> torch.nn.Module:
    if config.get("auto_map"):
        raise Error(
            f"{name} needs code from its repository, which Inferry never runs", "unsupported"
        )
    architecture = (config.get("architectures") or ["of an unknown kind"])[0]
    kind = next((kind for kind in _KINDS if kind in architecture), None)
    if kind is None and not architecture.endswith("Model"):
        raise Error(f"{name} is {architecture}, which Inferry cannot export", "unsupported")
    require(f"exporting {name}", "export", "transformers")
    import transformers

    loader, fields = _KINDS[kind] if kind else ("AutoModel", ())
    network, loading = getattr(transformers, loader).from_pretrained(
        snapshot,
        trust_remote_code=False,
        # A config may name an attention kernel on the hub, which would be fetched and run.
        attn_implementation="eager",
        dtype=torch.float32,
        output_loading_info=True,
    )
    missing = set(loading["missing_keys"])
    # transformers would fill a pooler that was never trained with noise.
    untrained = set() if kind else {key for key in missing if key.startswith("pooler.")}
    if needed := sorted(missing - untrained):
        raise Error(f"{name} has no weights for {', '.join(needed[:3])}", "invalid_model")
    if kind is None:
        return _Embedder(network, has_pooler=not untrained)
    is_classifier = kind == "ForImageClassification"
    return _Original(
        network, fields, getattr(network, "classifier", None) if is_classifier else None
    )


def load_original(name: str, snapshot: Path, config: dict[str, Any]) -> torch.nn.Module:
    if "architecture" in config:
        return _from_timm(name, snapshot).eval()
    return _from_transformers(name, snapshot, config).eval()
