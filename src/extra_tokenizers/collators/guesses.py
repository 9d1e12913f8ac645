"""Warning of a guess that matters, once for each field."""

import warnings
from collections.abc import Iterable

from extra_tokenizers.collators.resolver import Reading
from extra_tokenizers.fields import Field

_OR_SETTLE = "or build the collator with from_dataset."


class Guesses:
    """What a collator has seen and said so far. A nested field is named by its path."""

    def __init__(self) -> None:
        self._warned: set[str] = set()
        self._earlier: dict[tuple[str, ...], Field] = {}

    def warn(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warnings.warn(message, stacklevel=2)

    def report_absent(self, path: tuple[str, ...], present: Iterable[str]) -> None:
        self.warn(
            f"absent {path}",
            f"{'.'.join(path)!r} is named in fields, pad_values or per_token, but the rows have "
            f"only {list(present)}. Check its spelling, and that Trainer has not dropped it.",
        )

    def excuse(self, paths: Iterable[tuple[str, ...]]) -> None:
        """Never report these fields as absent."""
        self._warned.update(f"absent {path}" for path in paths)

    def review(self, path: tuple[str, ...], reading: Reading, is_padded: bool) -> None:
        """Look at a reading by lengths. `is_padded` says that the batch's ids get any padding."""
        field, name = reading.field, ".".join(path)
        if field is None or (reading.other and not is_padded):
            return  # Both readings give the same batch.
        earlier = self._earlier.get(path)
        if earlier and earlier.axes != field.axes:
            self.warn(
                name,
                f"{name!r} is read as {field!r} in this batch, but as {earlier!r} in an earlier "
                "one. If it has an entry for each token, some row is misaligned. Declare it with "
                f"{declaration(path, earlier)} or {declaration(path, field)}, {_OR_SETTLE}",
            )
        elif reading.other is None:
            self._earlier[path] = field
        elif earlier is None:
            self.warn(name, f"{cannot_tell(path, field, reading.other)}, {_OR_SETTLE}")


def cannot_tell(path: tuple[str, ...], field: Field, other: Field) -> str:
    """The message for a field whose lengths fit two readings."""
    return (
        f"The lengths cannot tell how to pad {'.'.join(path)!r}, so it is taken for {field!r}. "
        f"Declare it with {declaration(path, field)} or {declaration(path, other)}"
    )


def declaration(path: tuple[str, ...], field: Field) -> str:
    """The argument to paste.

    >>> declaration(("query", "tags"), Field(None))
    "fields={'query': {'tags': Field(None)}}"
    """
    return "fields=" + "".join(f"{{{name!r}: " for name in path) + repr(field) + "}" * len(path)
