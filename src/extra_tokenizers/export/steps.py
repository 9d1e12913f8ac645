"""The steps of an export."""

from collections.abc import Callable
from pathlib import Path

from extra_tokenizers.checkpoint.files import read_text
from extra_tokenizers.checkpoint.saving import os_errors
from extra_tokenizers.convert.destination import appearing_whole, check_destination
from extra_tokenizers.runtime.exported import FLOAT_FILE, INT8_FILE
from extra_tokenizers.runtime.sessions import import_onnxruntime
from extra_tokenizers.utils.optional import require


def export(
    checkpoint: str,
    dest: Path,
    report: Callable[[str], None],
    task: str | None = None,
    int8: bool = False,
    check_on: Path | None = None,
) -> None:
    """Write the export to `dest`, whole and checked or not at all. `report` gets each step."""
    dest = dest.resolve()
    check_destination(checkpoint, dest)
    own_texts = _read_texts(check_on) if check_on else []
    import_onnxruntime("Exporting", extra="export")  # First, since the others may import it.
    for library in ("torch", "onnx", "onnxscript"):
        require(library, "Exporting", extra="export")
    from extra_tokenizers.export import agreement, checking, graph, quantizing, sources, stock_files

    report("Loading the model")
    source = sources.load(checkpoint, task, report)
    with appearing_whole(dest) as folder, os_errors(dest):
        (folder / FLOAT_FILE).parent.mkdir()
        stock_files.write(source, folder)
        report(f"Writing {FLOAT_FILE}")
        graph.write(source, folder / FLOAT_FILE)
        if int8:
            report(f"Writing {INT8_FILE}")
            sample = source.encode(list(checking.SAMPLES))
            hidden_size = source.model.config.hidden_size
            quantizing.write(folder / FLOAT_FILE, folder / INT8_FILE, sample, hidden_size)
        report("Comparing with torch")
        difference = checking.check(source, folder, own_texts)
        report(f"The float model differs from torch by at most {difference:.1e}")
        if int8:
            report(agreement.describe(source, folder, own_texts))


def _read_texts(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).split("\n") if line.strip()]
