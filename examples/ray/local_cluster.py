"""A Ray cluster on this machine that contacts nothing beyond it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

# Ray reads these as it is imported, so import this module first. Without the second it would listen
# on the machine's outside address, and find that by way of a public DNS server's.
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
import ray


@contextmanager
def local_cluster(**options: Any) -> Iterator[None]:
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    with tempfile.TemporaryDirectory() as home:
        # Even with its statistics off, Ray asks the clouds' metadata services where it is, unless
        # the home folder has this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        with mock.patch.dict(os.environ, HOME=home):
            ray.init(address="local", include_dashboard=False, **options)
        try:
            yield
        finally:
            ray.shutdown()
