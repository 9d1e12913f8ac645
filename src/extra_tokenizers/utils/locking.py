"""A lock that survives pickling, hashing, a fork and Ctrl-C."""

import os
import threading
from _thread import RLock
from weakref import WeakSet

_locks: "WeakSet[ForkSafeLock]" = WeakSet()
_registry = RLock()
_forking = threading.local()
"""`held` lists the locks that a thread holds because it is forking."""
_PATIENCE = 0.5
"""For how many seconds a fork waits for one lock while it holds others."""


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
    """Take every lock, and the registry, so that no new lock appears.

    The thread that has a lock may be waiting for one that is taken here already, or for the
    registry. So if a lock stays busy, let go of all the others, wait for it, and start again.
    """
    _forking.held = []
    while (busy := _first_busy_lock()) is not None:
        _release_all()
        busy.acquire()
        _forking.held.append(busy)


def _first_busy_lock() -> RLock | None:
    """Take the locks one after another, and stop at one that does not come free."""
    if not _registry.acquire(timeout=_PATIENCE):
        return _registry
    _forking.held.append(_registry)
    for lock in list(_locks):
        if not lock.acquire(timeout=_PATIENCE):
            return lock
        _forking.held.append(lock)
    return None


def _release_all() -> None:
    while _forking.held:
        _forking.held.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
