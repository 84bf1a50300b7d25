"""Creates a conda environment with py-rattler, for machines without micromamba, mamba or conda."""

import asyncio
import subprocess
import sys
from pathlib import Path

import rattler
import yaml


async def create(description_file: Path, prefix: Path) -> None:
    description = yaml.safe_load(description_file.read_text())
    channels = [name for name in description["channels"] if name != "nodefaults"]
    dependencies = description["dependencies"]
    records = await rattler.solve(
        channels,
        [rattler.MatchSpec(item) for item in dependencies if isinstance(item, str)],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix)
    for item in dependencies:
        if isinstance(item, dict):
            pip = [str(prefix / "bin/python"), "-m", "pip", "install"]
            subprocess.run([*pip, *item["pip"]], check=True)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
