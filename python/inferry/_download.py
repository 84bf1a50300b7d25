"""Fetches a Hugging Face repository into a plain model folder. None of its code is fetched."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from inferry._error import Error, require
from inferry._hub import native_form
from inferry._staging import report, staged

# huggingface_hub reads this as it is imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import huggingface_hub

_CONFIGS = (
    "config.json",
    "preprocessor_config.json",
    "inferry.yaml",
    "labels.txt",
    "metadata.yaml",
    "inference.yml",
    "README.md",
    "LICENSE",
)
_PADDLE_FILES = ("inference.json", "inference.pdmodel", "inference.pdiparams")
_TEXT_READER = {
    "detect": "PaddlePaddle/PP-OCRv5_mobile_det",
    "orient": "PaddlePaddle/PP-LCNet_x0_25_textline_ori",
    "recognize": "PaddlePaddle/PP-OCRv5_mobile_rec",
}


def _onnx_file(files: Sequence[str]) -> str | None:
    """The unquantised network, if it is clear which that is."""
    for usual in ("model.onnx", "onnx/model.onnx", "inference.onnx"):
        if usual in files:
            return usual
    networks = [name for name in files if name.endswith(".onnx")]
    has_weights = any(name.endswith((".safetensors", ".bin")) for name in files)
    return networks[0] if len(networks) == 1 and not has_weights else None


def _weight_files(files: Sequence[str]) -> list[str]:
    for stem, suffix in (("model", ".safetensors"), ("pytorch_model", ".bin")):
        found = [
            name
            for name in files
            if name.startswith(stem)
            and name.endswith((suffix, f"{suffix}.index.json"))
            and "/" not in name
        ]
        if found:
            return found
    return []


class _Repository:
    """One revision, so that its files belong together."""

    def __init__(self, name: str) -> None:
        self.name = name
        info = huggingface_hub.model_info(name)
        self.revision = info.sha
        self.files = [sibling.rfilename for sibling in info.siblings or []]

    def download(self, files: Sequence[str]) -> Path:
        return Path(
            huggingface_hub.snapshot_download(
                self.name, revision=self.revision, allow_patterns=list(files)
            )
        )


def _write_imagenet_labels(config: dict[str, Any], folder: Path) -> None:
    """timm's configs leave out the names of ImageNet's classes, which timm itself holds."""
    if (
        "architecture" not in config
        or config.get("label_names")
        or (folder / "labels.txt").exists()
    ):
        return
    require("naming a timm model's classes", "export", "timm")
    from timm.data import ImageNetInfo, infer_imagenet_subset

    if subset := infer_imagenet_subset(config):
        names = ImageNetInfo(subset)
        lines = (names.index_to_description(index) for index in range(names.num_classes()))
        (folder / "labels.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _build(repository: _Repository, folder: Path) -> None:
    name, files = repository.name, repository.files
    if network := _onnx_file(files):
        # External weights keep their names, since the network refers to them.
        ready = [file for file in files if file.startswith(network)]
    else:
        ready = [file for file in files if file in _PADDLE_FILES]
    weights = [] if ready else _weight_files(files)
    if not ready and not (weights and "config.json" in files):
        raise Error(
            f"{name} has no ONNX or Paddle network, and no timm or transformers weights",
            "unsupported",
        )
    if weights:
        require(f"{name} has no ONNX file, and exporting one", "export", "torch", "onnxscript")
    copied = [*(file for file in files if file in _CONFIGS), *ready]
    snapshot = repository.download([*copied, *weights])

    folder.mkdir()
    for file in copied:
        shutil.copyfile(snapshot / file, folder / PurePosixPath(file).name)
    config = json.loads((folder / "config.json").read_bytes()) if "config.json" in files else {}
    if weights:
        from inferry import _export

        _export.export(name, snapshot, config, folder)
    _write_imagenet_labels(config, folder)


def _build_text_reader(folder: Path) -> None:
    require("converting PaddlePaddle's text models", "paddle", "paddle", "paddle2onnx")
    repositories = {part: _Repository(name) for part, name in _TEXT_READER.items()}
    folder.mkdir()
    for part, repository in repositories.items():
        _build(repository, folder / part)
        if converted := native_form(folder / part):
            shutil.copyfile(converted, folder / part / "inference.onnx")
    parts = "".join(f"{part}: {part}\n" for part in _TEXT_READER)
    (folder / "inferry.yaml").write_text(f"version: 1\ntask: ocr\n{parts}")


def fetch(name: str, target: Path) -> None:
    with staged(target) as draft:
        if target.is_dir():
            return
        report(f"fetching {name}")
        try:
            if name == "ocr":
                _build_text_reader(draft)
            else:
                _build(_Repository(name), draft)
        except Error:
            raise
        except Exception as error:
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            if draft.exists():
                raise Error(f"{name} cannot be converted: {reason}", "invalid_model") from error
            message = f"{name} is no file or folder, and Hugging Face did not give it: {reason}"
            raise Error(message, "not_found") from error
    report(f"saved in {target}")
