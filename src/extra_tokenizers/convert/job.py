"""What one conversion is asked to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from extra_tokenizers.checkpoint.source import Checkpoint

Settings: TypeAlias = dict[str, Any]
"""The content of a `config.json`."""


@dataclass
class Job:
    """The arguments of `extra-tokenizers convert`. `report` is called with each step."""

    checkpoint: Checkpoint
    report: Callable[[str], None]
    weights: Path | None = None
    """A file of weights to take in place of the checkpoint's."""
    task: str | None = None
    labels: Sequence[str] = ()
    from_bert: bool = False
    fonts: Sequence[Path] = ()
