"""Libraries that a plain install does not bring."""

from importlib import import_module
from typing import Any


def require(module: str, purpose: str) -> Any:
    """Import a module of the `train` extra, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}, which comes with the 'train' extra. In a clone of "
            'extra-tokenizers, run: pip install ".[train]"'
        ) from error
