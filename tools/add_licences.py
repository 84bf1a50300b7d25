"""Adds to a wheel the licence texts of all that it bundles, and refuses what is under the GPL."""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from auditwheel.wheeltools import InWheel

COMPILED_IN = (
    *("cli11", "dlpack", "font-ttf-dejavu-sans-mono", "harfbuzz", "libboost-headers"),
    *("nanobind", "nlohmann_json"),
)
# These packages leave their texts to another.
WITHOUT_TEXTS = {"libfreetype6": "freetype"}


def _packages() -> list[dict[str, Any]]:
    return [json.loads(file.read_text()) for file in Path(sys.prefix).glob("conda-meta/*.json")]


def _is_only_gpl(licence: str) -> bool:
    return all(re.search("(?<!L)GPL", choice) for choice in licence.split(" OR "))


def add_licences(wheel: Path) -> None:
    packages = _packages()
    owners = {file: package for package in packages for file in package["files"]}
    named = {*COMPILED_IN, *WITHOUT_TEXTS.values()}
    with InWheel(wheel, wheel) as root:
        # auditwheel puts a hash into each name.
        names = (re.sub(r"-[0-9a-f]{8}\.", ".", file.name) for file in root.glob("*.libs/*"))
        used = [owners[f"lib/{name}"] for name in names]
        used = [package for package in used if package["name"] not in WITHOUT_TEXTS]
        used += [package for package in packages if package["name"] in named]
        (target,) = root.glob("*.dist-info/licenses")
        for package in used:
            if _is_only_gpl(package["license"]):
                sys.exit(f"{package['name']} is under the {package['license']}")
            texts = Path(package["extracted_package_dir"], "info/licenses")
            shutil.copytree(texts, target / "bundled" / package["name"], dirs_exist_ok=True)


if __name__ == "__main__":
    add_licences(Path(sys.argv[1]).resolve())
