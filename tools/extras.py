"""Packages that only one test or benchmark needs, kept out of the development environment."""

import hashlib
import subprocess
import sys
from pathlib import Path

from filelock import FileLock


def extra_packages(*requirements: str, environment: dict[str, str] | None = None) -> Path:
    """A folder for `sys.path` with exactly these packages, installed on first use."""
    name = hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:12]
    folder = Path(sys.prefix).parent / f"extra-{name}"
    with FileLock(f"{folder}.lock"):
        if not (folder / ".complete").exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
            subprocess.run([*pip, "--target", folder, *requirements], check=True, env=environment)
            (folder / ".complete").touch()
    return folder
