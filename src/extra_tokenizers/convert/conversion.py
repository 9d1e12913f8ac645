"""Turning a published checkpoint into a folder that the plain Auto classes load."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from extra_tokenizers.checkpoint.files import write_json
from extra_tokenizers.checkpoint.saving import os_errors
from extra_tokenizers.convert import families
from extra_tokenizers.convert.destination import appearing_whole, check_destination
from extra_tokenizers.convert.job import Job


def convert(
    source: str, dest: Path, report: Callable[[str], None], base: str | None = None, **options: Any
) -> None:
    """Write the converted checkpoint to `dest`, whole or not at all. `report` gets each step.

    If `source` is a file of weights, `base` has all the rest. `options` are those of `Job`.
    """
    weights = Path(source) if Path(source).is_file() else None
    dest = dest.resolve()
    if weights and not (base and options.get("task")):
        raise ValueError(
            f"{source} holds only weights. Pass --base CHECKPOINT for the tokenizer and the "
            "configuration that it was trained from, and --task TASK."
        )
    if base and not weights:
        raise ValueError(f"--base goes with a file of weights, but {source} is not a file.")
    source = base or source
    check_destination(source, dest)

    report("Reading the tokenizer")
    family, checkpoint = families.recognize(source)
    job = Job(checkpoint, report, weights, **options)
    tokenizer = family.converter.load_tokenizer(job)
    with appearing_whole(dest) as folder, os_errors(dest):
        config = family.converter.convert(job, tokenizer, folder)
        report("Writing the tokenizer")
        tokenizer.save_pretrained(folder)
        if config:
            write_json(folder / "config.json", config, indent=2)
