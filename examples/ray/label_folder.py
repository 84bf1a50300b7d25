"""Labels a folder of pictures into Parquet, with a row for each file."""

import argparse
import os
from contextlib import AbstractContextManager
from typing import Any

EXTENSIONS = ["jpg", "jpeg", "png", "webp", "tif", "tiff", "gif", "bmp", "avif", "heic"]


def cluster(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        from local_cluster import local_cluster

        return local_cluster()
    import ray

    return ray.init(address)


def label(model: str, pictures: str, out: str) -> None:
    import ray

    from inferry.ray import Predictor

    files = ray.data.read_binary_files(pictures, include_paths=True, file_extensions=EXTENSIONS)
    answers = files.map_batches(
        Predictor, fn_constructor_args=[model], batch_size=32, batch_format="pyarrow", num_cpus=1
    )
    answers.write_parquet(out, mode="error")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a hub name, or a model's folder that every machine has")
    parser.add_argument("pictures", help="a folder or a URL such as s3://bucket/photos")
    parser.add_argument("out", help="a new folder")
    parser.add_argument("--address", help="of a cluster, or auto; by default it starts one here")
    given = parser.parse_args()
    with cluster(given.address):
        name = os.path.abspath(given.model) if os.path.exists(given.model) else given.model
        label(name, given.pictures, given.out)
