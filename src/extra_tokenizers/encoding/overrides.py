"""Values that a caller gives for an extra output, such as readings, to replace the defaults."""

from collections.abc import Mapping
from typing import Any

from extra_tokenizers.encoding.tokens import Annotator
from extra_tokenizers.utils.batch import Batch
from extra_tokenizers.utils.containers import as_list

_SUFFIXES = ("", "_pair")


def option_names(annotators: Mapping[str, Annotator]) -> set[str]:
    """The options of a call that give such values, for first texts and for second ones."""
    return {annotator.option + suffix for annotator in annotators.values() for suffix in _SUFFIXES}


def pop_into_batch(
    options: dict[str, Any], batch: Batch, annotators: Mapping[str, Annotator]
) -> None:
    """Move the given values from `options` into `batch.overrides`, as entry numbers."""
    for name, annotator in annotators.items():
        if options.pop(name, None) is not None:
            raise TypeError(
                f"{name} is an output, not an option. To choose what it holds, pass "
                f"{annotator.option}= with an entry for each character."
            )
        for side, suffix in enumerate(_SUFFIXES):
            option = annotator.option + suffix
            values = options.pop(option, None)
            if values is not None:
                batch.overrides[name, side] = _parse(values, option, batch, side, annotator)


def _parse(
    values: object, option: str, batch: Batch, side: int, annotator: Annotator
) -> list[list[int]]:
    if side and batch.seconds is None:
        raise ValueError(f"{option} is given, but there are no second texts.")
    rows = [values] if batch.single else as_list(values)
    texts = batch.texts(side)
    if rows is None or len(rows) != len(texts):
        found = f"a {type(values).__name__}" if rows is None else len(rows)
        raise ValueError(
            f"{option} needs one item for each of the {len(texts)} texts, but got {found}."
        )
    numbers = []
    for row_number, (row, text) in enumerate(zip(rows, texts, strict=True), batch.first_row):
        if not isinstance(text, str):  # Words, or None where an example has no second text.
            text = "".join(text or [])
        numbers.append(annotator.parse(row, text, f"{option}, row {row_number}"))
    return numbers
