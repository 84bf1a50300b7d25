"""Lets an object that has threads and locks go to other processes, by making it again there."""

import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

from inferry import _native
from inferry._types import StrPath

_holders: "weakref.WeakSet[PerProcess[Any]]" = weakref.WeakSet()
_making = threading.RLock()


class PerProcess[Native]:
    """Holds a native object. A forked or unpickled copy makes its own at first use."""

    def _hold(self, native: Native, remake: Callable[[], Native]) -> None:
        self._remake = remake
        _holders.add(self)
        self._native = native

    @cached_property
    def _native(self) -> Native:
        with _making:
            if "_native" not in vars(self):
                self._hold(self._remake(), self._remake)
            return self._native

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}


def _abandon_inherited() -> None:
    """The parent's threads are gone, and its locks may be held, so even a destructor could hang."""
    global _making
    _making = threading.RLock()
    for holder in list(_holders):
        if (native := vars(holder).pop("_native", None)) is not None:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(native))


os.register_at_fork(after_in_child=_abandon_inherited)


def from_anywhere[Source](source: Source) -> Source | StrPath:
    """A path that survives a change of directory. Hub names and models in memory stay."""
    path: object = source
    if isinstance(path, str | os.PathLike) and os.path.exists(path):
        return str(os.path.abspath(path))
    return source


def fitted(threads: int) -> int:
    """A DataLoader's workers divide the cores, where each would otherwise take them all."""
    worker = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", lambda: None)()
    if threads != 0 or worker is None:
        return threads
    return max(1, _native.available_cores() // int(worker.num_workers))
