"""Pausing garbage collection."""

import gc
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


def without_gc(
    function: Callable[Arguments, T], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> T:
    """Run a function with garbage collection paused. Hold a `ForkSafeLock`, so that a fork waits.

    A list for every token sets off one full collection after another, though the result has no
    cycles. With torch imported, those take longer than the tokenizing.
    """
    was_enabled = gc.isenabled()
    try:
        if was_enabled:
            gc.disable()
        return function(*args, **kwargs)
    finally:
        if was_enabled:
            gc.enable()
