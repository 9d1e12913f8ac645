"""What the user has declared: `fields`, and its short forms `pad_values` and `per_token`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from extra_tokenizers.collators import names
from extra_tokenizers.fields import Field


class Declarations(NamedTuple):
    """The collator's three options, merged. A setting for `labels` covers its aliases too."""

    fields: dict[str, Any]
    """A `Field` by name, or for a nested encoding a mapping of them."""
    per_token: dict[str, bool]
    """Only the names that `fields` lacks. Which axes they get depends on the rows."""
    fills: dict[str, ArrayLike]
    names: frozenset[str]
    """Every name that any of the three mentions."""

    @classmethod
    def merge(
        cls,
        fields: Mapping[str, Any] | None,
        pad_values: Mapping[str, ArrayLike] | None = None,
        per_token: Mapping[str, bool] | None = None,
    ) -> "Declarations":
        """Merge the three options. Where they disagree, `fields` overrides the short forms."""
        all_fields = _with_aliases(fields)
        fills = _with_aliases(pad_values)
        switches = _with_aliases(per_token)
        mentioned = frozenset([*all_fields, *fills, *switches])
        for name, field in all_fields.items():
            switches.pop(name, None)
            if isinstance(field, Field) and field.fill is not None:
                fills[name] = field.fill
        return cls(all_fields, switches, fills, mentioned)


def _with_aliases(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    settings = dict(settings or {})
    if "labels" in settings:
        return dict.fromkeys(names.LABEL_ALIASES, settings["labels"]) | settings
    return settings
