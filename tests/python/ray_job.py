"""Runs in a Python that has Ray: labels a folder as the example does, while a worker is killed."""

import ipaddress
import json
import os
import signal
import sys
from pathlib import Path

import psutil
from label_folder import label
from local_cluster import local_cluster

import inferry
import inferry.ray


def listening_addresses():
    return {
        connection.laddr.ip.removeprefix("::ffff:")
        for process in psutil.Process().children(recursive=True)
        if process.is_running()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }


def main(model, pictures, folder):
    import pyarrow.parquet
    import ray

    class Doomed(inferry.ray.Predictor):
        """The first worker to reach a second batch dies in it."""

        batches = 0

        def __call__(self, batch):
            answers = super().__call__(batch)
            self.batches += 1
            if self.batches == 2 and not Path(folder, "killed").exists():
                Path(folder, "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return answers

    class Counting(inferry.ray.Predictor):
        def __call__(self, batch):
            return super().__call__(batch) | {"threads": [inferry.ray._assigned_threads()] * 3}

    inferry.ray.Predictor = Doomed
    label(model, pictures, f"{folder}/labels")
    arrays = [{"image": inferry.decode(f"{pictures}/{number}.png").numpy()} for number in range(3)]
    from_arrays = ray.data.from_items(arrays, override_num_blocks=1).map_batches(
        Counting, fn_constructor_args=[model], fn_constructor_kwargs={"column": "image"}, num_cpus=2
    )
    return {
        "rows": pyarrow.parquet.read_table(f"{folder}/labels").to_pylist(),
        "from_arrays": [
            [row["classes"][0]["label"], row["threads"]] for row in from_arrays.take_all()
        ],
        "is_on_loopback": all(ipaddress.ip_address(ip).is_loopback for ip in listening_addresses()),
    }


with local_cluster(num_cpus=3, object_store_memory=100 << 20):
    Path(sys.argv[3], "report.json").write_text(json.dumps(main(*sys.argv[1:])))
