"""`TokenOutput`: how a tokenizer describes an output of its own."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from extra_tokenizers.utils.ragged import Array


@dataclass(eq=False)
class TokenOutput:
    """Describe an extra output of a tokenizer, with one number or one vector for each token.

        TokenOutput("is_digit", by_character=lambda text: [char.isdigit() for char in text])

    A call takes your own values under the output's name, one for each word of pre-split input or
    else for each character. An output with neither `by_id` nor `by_character` must be given them.

    Args:
        name: The key in a call's result, and the column in a dataset.
        by_id: A table with a value for each token id.
        by_character: A function from a whole text to a value for each of its characters. A token
            gets the value of its first character that is not blank, or 0 if its offsets are empty.
            Where that value is 0, `by_id` decides, if there is one.
        entries: A table of numbers or vectors. With it, all other values are its row numbers.
        shape: `(K,)` for vectors of K numbers. A table shows the shape by itself.
        dtype: The type in a dataset. A value that does not fit it is an error. Tensors are int64,
            float32 or bool.
        padding: The value of padding.
        special: The value of the special tokens that the call adds. The default is their `by_id`,
            or else `padding`.
        single_characters_only: A token of several characters gets 0 from `by_character`.
    """

    name: str
    _: KW_ONLY
    by_id: ArrayLike | None = field(default=None, repr=False)
    by_character: Callable[[str], Sequence[ArrayLike] | Array] | None = None
    entries: ArrayLike | None = field(default=None, repr=False)
    shape: tuple[int, ...] | None = None
    dtype: DTypeLike = "int32"
    padding: ArrayLike = 0
    special: ArrayLike | None = None
    single_characters_only: bool = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_table" in state:  # 0.6.0 kept a table that ended with the padding and the special.
            table = state["_table"]
            self.by_id = state["id_numbers"]
            self.entries = None if table is None else table[:-2]
            if not state["_specials_go_by_id"]:
                self.special = state["_special_number"] if table is None else table[-1]
