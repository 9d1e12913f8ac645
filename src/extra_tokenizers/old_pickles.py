"""The private classes that pickles of 0.1.0 and 0.2.0 name, and that are gone from those paths.

Each becomes a `Leftover`, from which the tokenizer or collator takes what it still needs. Those
pickles also name `Tables`, `Transcriber`, `Reader`, `shipped_reader`, `Lexicon`, `EngineCache`,
`ForkSafeLock`, `WordList`, `Checkpoint`, `Streams`, `Normalizer` and its steps. If you move one
of these, map its old path here. Later pickles name only public classes.
"""

import sys
from types import ModuleType
from typing import Any

from extra_tokenizers import checkpoint
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.collators import masking

_GONE = {
    "chinesebert.alignment": "PinyinAnnotator",
    "chinesebert.columns": "CharTable",
    "collators.guesses": "Guesses",
}


class Leftover:
    """Takes any arguments, and any state as its attributes."""

    def __init__(self, *arguments: Any) -> None:
        pass


def install() -> None:
    """Make the old paths importable."""
    vars(checkpoint)["Checkpoint"] = Checkpoint
    vars(masking)["_Vocabulary"] = Leftover
    for path, name in _GONE.items():
        path = f"extra_tokenizers.{path}"
        vars(sys.modules.setdefault(path, ModuleType(path)))[name] = Leftover
