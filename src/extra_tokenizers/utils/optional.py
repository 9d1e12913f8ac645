"""Libraries that a plain install does not bring."""

from importlib import import_module
from typing import Any


def require(module: str, purpose: str, extra: str = "train") -> Any:
    """Import a module that comes with an extra, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}, which comes with the '{extra}' extra. In a clone of "
            f'extra-tokenizers, run: pip install ".[{extra}]"'
        ) from error
