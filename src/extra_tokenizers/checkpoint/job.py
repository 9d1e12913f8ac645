"""What `extra-tokenizers convert` is asked to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from extra_tokenizers.checkpoint.source import Checkpoint


@dataclass
class Job:
    """`checkpoint` has the tokenizer and the configuration. `report` hears each step."""

    checkpoint: Checkpoint
    report: Callable[[str], None]
    weights: Path | None = None
    """A file of weights to take in place of the checkpoint's."""
    task: str | None = None
    labels: Sequence[str] = ()
    from_bert: bool = False
    fonts: Sequence[Path] = ()
