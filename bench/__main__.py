import argparse
import platform
import re
from pathlib import Path

from bench import gpu, measuring, preprocessing, running, runtime, serving, tasks, tuning

TABLES = {
    function.__name__: function
    for function in (
        preprocessing.pixels,
        preprocessing.jpeg,
        preprocessing.filters,
        preprocessing.sources,
        preprocessing.formats,
        preprocessing.threads,
        preprocessing.fast,
        runtime.layer,
        runtime.engines,
        runtime.streams,
        runtime.shapes,
        tasks.yolo,
        tasks.hub,
        tasks.ocr,
        running.folder,
        running.overheads,
        tuning.tuned,
        tuning.harmed,
        gpu.gpu,
        serving.serve_pictures,
        serving.serve_tensors,
        serving.serve_alone,
        serving.serve_overload,
    )
}

parser = argparse.ArgumentParser("./dev bench", description="Times Inferry beside its peers.")
parser.add_argument(
    "tables", nargs="*", choices=[*TABLES, "all"], help="pixels and jpeg by default"
)
names = parser.parse_args().tables or ["pixels", "jpeg"]

cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
print(cpu[1] if cpu else platform.machine())
if names != ["shapes"]:
    measuring.keep_freed_memory()
for name in TABLES if "all" in names else names:
    TABLES[name]()
