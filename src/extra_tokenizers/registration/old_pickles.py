"""The private classes that earlier releases' pickles name, and that are gone from those paths.

Pickles of 0.1.0 and 0.2.0 also name `Tables`, `Transcriber`, `Reader`, `shipped_reader`, `Lexicon`,
`EngineCache`, `WordList`, `Checkpoint`, `Streams`, `Normalizer` and its steps. A whole pickled
model names its modules, and a corrector `HanModel` and `Confusions`. If you move one of these, map
its old path here. Later pickles of tokenizers and collators name only public classes.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from extra_tokenizers import checkpoint
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.collators import masking

_GONE = {
    "chinesebert.alignment": ("PinyinAnnotator",),
    "chinesebert.columns": ("CharTable",),
    "chinesebert.model.reader": ("PinyinReader", "_Trie"),
    "collators.guesses": ("Guesses",),
}
_MOVED = {
    "chinesebert.embeddings": "chinesebert.model.embeddings",
    "locking": "utils.locking",
}


class Leftover:
    """Stands in for a class that is gone. Its owner takes from it what it still needs."""

    def __init__(self, *arguments: object) -> None:
        pass


def install() -> None:
    """Make the old paths importable."""
    vars(checkpoint)["Checkpoint"] = Checkpoint
    vars(masking)["_Vocabulary"] = Leftover
    for path, class_names in _GONE.items():
        _add_module(path, dict.fromkeys(class_names, Leftover))
    for path, new_path in _MOVED.items():
        _add_module(path, {"__getattr__": partial(_find_moved_class, new_path)})


def _add_module(path: str, attributes: dict[str, Any]) -> None:
    module = ModuleType(f"extra_tokenizers.{path}")
    vars(module).update(attributes)
    sys.modules[module.__name__] = module


def _find_moved_class(new_path: str, name: str) -> Any:
    """The module is imported only now, since it may need torch."""
    if not name[0].isupper():  # Tools that scan `sys.modules` ask for `__file__` and the like.
        raise AttributeError(name)
    return getattr(import_module(f"extra_tokenizers.{new_path}"), name)
