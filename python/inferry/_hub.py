"""Models by name."""

import os
from pathlib import Path

from inferry import _native
from inferry._error import Error
from inferry._types import StrPath


def resolve(model: StrPath) -> Path:
    """The model's file or folder. Only a hub model that is not cached yet needs the network."""
    path = _locate(model)
    for part in _native.parts_of(path):
        _locate(part)
    return path


def _locate(model: StrPath) -> Path:
    folder = (
        None
        if os.path.exists(model)
        else _native.hub_folder(os.fspath(model).encode(errors="replace").decode())
    )
    if folder is None:
        return _native.locate_model(model)
    if not folder.is_dir():
        from inferry import _download

        _download.fetch(os.fspath(model), folder)
    return folder


def native_form(folder: Path) -> Path | None:
    """The folder's Paddle 3 network as ONNX, if the native engines could not run it otherwise."""
    paddle_model = folder / "inference.json"
    needs_converting = paddle_model.is_file() and not any(folder.glob("*.onnx"))
    return _native.paddle_as_onnx(paddle_model) if needs_converting else None


def pull(name: StrPath, out: StrPath | None = None) -> Path:
    """Gives a plain folder that needs neither Python nor the network to load.

    `name` is a Hugging Face name, or a Paddle 3 folder to convert. `out` is a new or empty folder
    for a copy; without it the model stays in the cache.
    """
    import shutil

    from inferry import _staging

    if out is not None:
        _staging.check_vacant(out)
    folder = _locate(name)
    if not folder.is_dir():
        raise Error(f"{name}: pull takes a Hugging Face name or a folder")
    converted = native_form(folder)
    if out is None:
        return folder
    target = Path(out).resolve()
    if target.is_relative_to(folder.resolve()):
        raise Error(f"{out} lies inside the folder that would be copied")
    with _staging.staged(target) as draft:
        shutil.copytree(folder, draft, copy_function=shutil.copyfile)
        draft.chmod(draft.stat().st_mode | 0o700)
        if converted:
            shutil.copyfile(converted, draft / "inference.onnx")
    return Path(out)
