"""Every warning of the padding collator. Each is given once, and names a nested field by path."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from extra_tokenizers.collators import fills, names
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.infer import InferredField
from extra_tokenizers.collators.table import Table
from extra_tokenizers.fields import Field, changed

_OR_FROM_DATASET = "or build the collator with from_dataset."
# A field that has the ids' length in this many rows, and this share of them, is meant to have it.
_MANY_ROWS = 5
_MOST_ROWS = 2 / 3


class Reporter(NamedTuple):
    """Warns, and remembers in the collator's own plain data what has been said and seen."""

    warned: set[str]
    earlier: dict[tuple[str, ...], Field]
    """What the lengths of earlier batches have shown each field to be."""

    def check_guess(
        self, column: Column, table: Table, inferred: InferredField, other_differs: bool
    ) -> None:
        """Warn of a guess that matters. `other_differs`: its alternative gives another batch."""
        (field, source, other) = inferred
        path = (*table.path, column.name)
        topic = ".".join(path)
        self.check_patches(column, table)
        if field and not other:
            self.check_multi_hot(column, table, field)
            self._check_fill(path, field)
        if source != "lengths" or field is None or (other and not other_differs):
            return
        earlier = self.earlier.get(path)
        if earlier and earlier.axes != field.axes:
            self._warn(
                topic,
                f"{topic!r} is read as {field!r} in this batch, but as {earlier!r} in an earlier "
                "one. If it has an entry for each token, some row is misaligned. Declare it with "
                f"{_declaration(path, earlier)} or {_declaration(path, field)}, {_OR_FROM_DATASET}",
            )
        elif other is None:
            self.earlier[path] = field
        elif earlier is None:
            self.ambiguous(path, field, other, f", {_OR_FROM_DATASET}")

    def _check_fill(self, path: tuple[str, ...], field: Field) -> None:
        """Warn of tags that are labels in some batches only, since the others hold no -100."""
        if not (any(field.axes) and type(field.fill) is int):
            return
        earlier = self.earlier.setdefault((*path, "its fill"), field)
        if {earlier.fill, field.fill} == {0, names.IGNORE}:
            self._warn(
                f"fill {path}",
                f"{'.'.join(path)!r} is padded with {field.fill} in this batch, but with "
                f"{earlier.fill} in an earlier one, since only some rows hold -100. Declare it "
                f"with {_declaration(path, changed(field, fill=names.IGNORE))}, {_OR_FROM_DATASET}",
            )

    def check_multi_hot(self, column: Column, table: Table, field: Field) -> None:
        """Warn of labels that are switches, and get -100 only because of their name."""
        path = (*table.path, column.name)
        topic = f"multi-hot {path}"
        if topic not in self.warned and fills.is_multi_hot(column, field, table):
            self._warn(
                topic,
                f"{'.'.join(path)!r} holds a 0 or 1 for each class, and is padded with -100. A "
                "multi-label loss, such as GlobalPointer's, would take that for a target. Declare "
                f"the fill: {_declaration(path, changed(field, fill=0))}, or fill=-100 if the loss "
                "leaves that out.",
            )

    def ambiguous(self, path: tuple[str, ...], field: Field, other: Field, end: str = ".") -> None:
        """Warn of a field whose lengths fit two `Field`s."""
        self._warn(
            ".".join(path),
            f"The lengths cannot tell how to pad {'.'.join(path)!r}, so it is taken for {field!r}. "
            f"Declare it with {_declaration(path, field)} or {_declaration(path, other)}{end}",
        )

    def check_patches(self, column: Column, table: Table) -> bool:
        """Warn of undeclared images, or their patches, of which rows have different numbers."""
        name = column.name
        path = (*table.path, column.name)
        if not name.startswith("pixel_values") or name in table.declared.names:
            return False
        if not (column.is_numeric and column.is_nested and column.varies):
            return False
        self._warn(
            ".".join(path),
            f"The rows of {name!r} differ in length, and are padded. A model that wants them end "
            f"to end needs {_declaration(path, Field(concat=True))}. To pad, declare Field(None).",
        )
        return True

    def check_alignment(
        self, column: Column, table: Table, leaders: list[Column], row_numbers: list[int]
    ) -> None:
        """Warn of a dataset's field that is as long as some ids in most rows, but not in all."""
        path = (*table.path, column.name)
        for ids in leaders:
            fits = column.lengths == ids.lengths
            if ids.name != column.name and fits.sum() >= _MANY_ROWS and fits.mean() >= _MOST_ROWS:
                index = fits.argmin()
                self._warn(
                    f"misaligned {path}",
                    f"{column.name!r} is as long as {ids.name!r} in most rows, but row "
                    f"{row_numbers[index]} has {column.lengths[index]} entries for "
                    f"{ids.lengths[index]}. "
                    "It is taken for Field(None). If it has an entry for each token, fix the "
                    f"misaligned rows. If not, declare {_declaration(path, Field(None))}.",
                )

    def check_absent(self, table: Table) -> None:
        """Warn of what is declared, and is not in the rows."""
        present = {*table.given, *table.columns}
        declared = table.declared.names
        if "labels" in declared:  # It and its aliases count as one.
            present |= {*(names.LABELS if present & {*names.LABELS} else names.LABEL_ALIASES)}
        for name in sorted(declared - present):
            self._warn(
                f"absent {(*table.path, name)}",
                f"{'.'.join((*table.path, name))!r} is named in fields, pad_values or per_token, "
                f"but the rows have only {list(table.given)}. Check its spelling, and that Trainer "
                "has not dropped it.",
            )

    def allow_absent(self, table: Table, fields: Mapping[str, Any]) -> None:
        """Do not warn of a column that `from_dataset` saw and that `Trainer` later drops."""
        for name in fields.keys() & table.columns:
            self.warned.add(f"absent {(*table.path, name)}")
            if name in table.nested:
                self.allow_absent(table.inside(name), fields[name])

    def too_long(self, name: str, longest: int, limit: int) -> None:
        self._warn(
            "max_length",
            f"A row of {name!r} has {longest} tokens, more than max_length={limit}. Nothing is "
            "cut, so such batches are wider. To cut, tokenize with truncation=True.",
        )

    def _warn(self, topic: str, message: str) -> None:
        if topic not in self.warned:
            self.warned.add(topic)
            warnings.warn(message, stacklevel=2)


def _declaration(path: tuple[str, ...], field: Field) -> str:
    """Return the argument to paste.

    >>> _declaration(("query", "tags"), Field(None))
    "fields={'query': {'tags': Field(None)}}"
    """
    return "fields=" + "".join(f"{{{name!r}: " for name in path) + repr(field) + "}" * len(path)
