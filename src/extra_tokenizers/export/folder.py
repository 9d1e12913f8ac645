"""The steps of an export."""

from collections.abc import Callable
from pathlib import Path

from extra_tokenizers.checkpoint.files import read_text
from extra_tokenizers.checkpoint.saving import os_errors
from extra_tokenizers.convert.folder import appearing_whole, check_destination
from extra_tokenizers.runtime.exported import FLOAT_FILE, INT8_FILE
from extra_tokenizers.utils.optional import require


def export(
    source: str,
    dest: Path,
    report: Callable[[str], None],
    task: str | None = None,
    int8: bool = False,
    check_on: Path | None = None,
) -> None:
    """Write the export to `dest`, whole and checked or not at all. `report` gets each step."""
    dest = dest.resolve()
    check_destination(source, dest)
    own_texts = _read_texts(check_on) if check_on else []
    for library in ("torch", "onnx", "onnxscript", "onnxruntime"):
        require(library, "Exporting", extra="export")
    from extra_tokenizers.export import checking, graph, quantizing, sources, stock_files

    report("Loading the model")
    model, tokenizer, head = sources.load(source, task)
    with appearing_whole(dest) as folder, os_errors(dest):
        (folder / FLOAT_FILE).parent.mkdir()
        stock_files.write(model, tokenizer, head, folder)
        report(f"Writing {FLOAT_FILE}")
        graph.write(model, head, folder / FLOAT_FILE)
        if int8:
            report(f"Writing {INT8_FILE}")
            sample = checking.sample_batch(model, tokenizer, head)
            quantizing.write(folder / FLOAT_FILE, folder / INT8_FILE, sample)
        report("Comparing with torch")
        checking.check(model, tokenizer, head, folder, own_texts, report)


def _read_texts(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).split("\n") if line.strip()]
