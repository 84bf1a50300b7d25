"""Packages that only one test or benchmark needs, kept out of the development environment."""

import hashlib
import os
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
            pip.append("--no-compile")
            subprocess.run([*pip, "--target", folder, *requirements], check=True, env=environment)
            (folder / ".complete").touch()
    return folder


def listed_packages(name: str) -> Path:
    """The folder of the packages in tools/requirements/`name`.txt."""
    lines = (Path(__file__).parent / f"requirements/{name}.txt").read_text().splitlines()
    return extra_packages(*(line for line in lines if not line.startswith("#")))


def own_python(name: str) -> tuple[list[str], dict[str, str]]:
    """The command and variables of a Python that sees only tools/requirements/`name`.txt."""
    return [sys.executable, "-S"], {**os.environ, "PYTHONPATH": str(listed_packages(name))}
