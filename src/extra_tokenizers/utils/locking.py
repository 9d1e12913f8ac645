"""A lock that survives pickling, hashing, a fork and Ctrl-C."""

import os
import threading
from _thread import RLock
from weakref import WeakSet

_locks: "WeakSet[ForkSafeLock]" = WeakSet()
_registry = threading.RLock()
_held_for_fork: list["ForkSafeLock"] = []


class ForkSafeLock(RLock):  # type: ignore[misc]
    """A reentrant lock. A copy is a new lock, and a fork waits until no other thread holds it.

    Waiting, rather than resetting the lock in the child, also keeps the child from inheriting
    the backend's own locks, or a lazy import, halfway through. `with` must reach the inherited
    C methods directly: Ctrl-C could strike inside Python ones, and leave the lock held.
    """

    def __init__(self) -> None:
        with _registry:
            _locks.add(self)

    def __reduce__(self) -> tuple[type["ForkSafeLock"], tuple[()]]:
        # `datasets` hashes a tokenizer's attributes through this, and a lock cannot be pickled.
        return ForkSafeLock, ()


def _hold_all() -> None:
    _registry.acquire()
    for lock in list(_locks):
        lock.acquire()
        _held_for_fork.append(lock)


def _release_all() -> None:
    while _held_for_fork:
        _held_for_fork.pop().release()
    _registry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
