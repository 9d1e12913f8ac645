"""Reading pinyin from token ids with tensor operations, by the rules of `pinyin/reader.py`.

Nothing branches on a value, so this compiles and exports.
"""

from collections.abc import Callable
from typing import Any, Self, cast

import torch
from torch import Tensor, nn

from extra_tokenizers.pinyin.id_tables import ROOT, IdTables, TrieTables
from extra_tokenizers.utils.ragged import Array

_MOST_TRACED_TOKENS = 4096
"""A traced graph takes any length, but has a fixed number of steps. They suffice for so many."""


class _Tables(nn.Module):
    """Holds arrays as tensors, under their names, which follow the model to another device.

    They are no buffers, because torch takes buffers for state. DDP would send them at each step,
    and `AveragedModel(use_buffers=True)` would round them: at a decay of 0.9999, 11 becomes 10.
    """

    def __init__(self, arrays: dict[str, Array]) -> None:
        super().__init__()
        self._arrays = arrays
        self._fill(torch.device("cpu"))

    def _fill(self, device: torch.device) -> None:
        self._device = device
        for name, array in self._arrays.items():
            setattr(self, name, torch.tensor(array, device=device))

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Move to the device to which `fn` moves a tensor. `to` and its like all call this."""
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self._fill(fn(torch.empty(0, dtype=torch.int32, device=self._device)).device)
        return self

    def __getattr__(self, name: str) -> Any:
        """Tell mypy that the tables' names exist."""
        return super().__getattr__(name)


class _Trie(_Tables):
    def __init__(self, tables: TrieTables) -> None:
        super().__init__(tables.arrays)
        self.depth = tables.depth

    def forward(self, letters: Tensor) -> Tensor:
        """Find the node of the longest prefix of a phrase that starts at each position, or 0."""
        length = letters.shape[1]
        padded = nn.functional.pad(letters.long(), (0, self.depth))
        nodes = torch.full_like(padded[:, :length], ROOT)
        deepest = torch.zeros_like(nodes)
        for step in range(self.depth):
            buckets = (self.bases[nodes] + padded[:, step : step + length]).unsqueeze(-1)
            slots = self.bucket_starts[buckets].long() + self.probes
            is_in_bucket = slots < self.bucket_ends[buckets]
            is_match = is_in_bucket & (self.parents[slots] == nodes.unsqueeze(-1))
            nodes = (self.child_nodes[slots] * is_match).sum(-1)
            deepest = torch.maximum(deepest, nodes)  # Deeper nodes have higher numbers.
        return deepest

    def syllables_at(self, nodes: Tensor, steps: Tensor | int) -> tuple[Tensor, Tensor]:
        """Return the syllable `steps` into each node's phrase, and whether it has that many."""
        is_inside = steps < self.phrase_lengths[nodes]
        return self.syllables[(self.phrase_starts[nodes].long() + steps) * is_inside], is_inside


class PinyinReader(_Tables):
    """Gives each token what `convert_ids_to_pinyin_ids` gives it."""

    def __init__(self, tables: IdTables) -> None:
        super().__init__(tables.arrays)
        self.dictionary = tables.dictionary and _Trie(tables.dictionary)
        self.fixed = tables.fixed and _Trie(tables.fixed)
        self._has_one_char_each = bool((tables.arrays["token_lengths"] == 1).all())
        self._longest_token = int(tables.arrays["token_lengths"].max())
        self._folds = bool((tables.arrays["letters"] != tables.arrays["folded_letters"]).any())

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """Return the `pinyin_ids`, `[B, L, 8]`."""
        # FSDP and `DataParallel` move a model's parameters, and leave the tables where they are.
        numbers = self.syllable_numbers(input_ids.to(self._device), attention_mask)
        pinyin_ids: Tensor = self.spellings[numbers]
        return pinyin_ids.to(input_ids.device, torch.int64)

    def syllable_numbers(self, input_ids: Tensor, attention_mask: Tensor | None) -> Tensor:
        """Return each token's row in `spellings`."""
        hidden_id = len(self.token_lengths) - 1
        ids = input_ids.clamp(max=hidden_id)  # The model's table may have spare rows.
        if attention_mask is not None and attention_mask.dim() == 2:
            # Under prefix tuning, the mask starts with the prefix's positions.
            start = attention_mask.shape[1] - ids.shape[1]
            ids = ids.masked_fill(attention_mask[:, start:].to(ids.device) == 0, hidden_id)
        if self._has_one_char_each:
            syllables = self._read(self.token_chars[ids].long())
        else:
            chars, token_starts = self._spell_out(ids)
            syllables = self._read(chars).gather(1, token_starts)
        syllables = syllables * self.is_one_char[ids]
        return torch.where(syllables != 0, syllables, self.token_syllables[ids]).long()

    def _spell_out(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return the tokens' characters end to end, and where each token starts among them.

        tokens   [CLS] 银行  长
        starts   0     1     3
        owners   0     1  1  2  3     how many tokens end at or before each place
        chars    0     银 行 长 0     the places after a row's end get 0
        """
        lengths = self.token_lengths[ids].long()
        ends = lengths.cumsum(1)
        starts = ends - lengths
        places = torch.arange(self._longest_row(ends) + 1, device=ids.device)
        room = torch.zeros_like(ids[:, :1]) + torch.zeros_like(places)
        owners = room.scatter_add(1, ends, torch.ones_like(ends)).cumsum(1)
        is_in_row = places < ends[:, -1:]
        shifts = (self.token_starts[ids] - starts).gather(1, owners * is_in_row)
        return self.token_chars[(places + shifts) * is_in_row].long() * is_in_row, starts

    def _longest_row(self, ends: Tensor) -> int:
        """Count the characters of the longest row, so that the cost follows the text.

        `torch.compile` and `torch.jit.trace` need a shape that does not depend on the values. They
        get room for the vocabulary's longest token in every place.
        """
        if _needs_fixed_shapes():
            return ends.shape[1] * self._longest_token
        longest = cast(int, ends.max().clamp(min=1).item())  # `int()` would fix it in an export.
        torch._check(longest >= 1)  # type: ignore[no-untyped-call]  # torch 2.9 must be told.
        return longest

    def _read(self, chars: Tensor) -> Tensor:
        """Return each character's syllable."""
        syllables = torch.zeros_like(chars, dtype=torch.int32)
        if self.dictionary is not None:
            syllables = self._read_by_dictionary(self.dictionary, chars)
        if self.fixed is not None:
            syllables = self._apply_fixed(self.fixed, chars, syllables)
        return syllables

    def _read_by_dictionary(self, trie: _Trie, chars: Tensor) -> Tensor:
        """Find where reading would go on after each position, and follow that from the start.

        text      银 行 长 。
        phrase    银行 行长
        goes on   2  3  3  4
        start     0  0  2  3     行长 is never reached, since 银行 jumps over it
        """
        positions = torch.arange(chars.shape[1], device=chars.device)
        nodes = trie(self.folded_letters[chars])
        phrase_lengths = trie.phrase_lengths[nodes]
        prefix_lengths = trie.depths[nodes].clamp(min=1)
        in_run = nn.functional.pad(self.in_run[chars], (0, 1))
        run_goes_on = in_run.gather(1, positions + prefix_lengths) != 0
        without_phrase = torch.where(run_goes_on, 1, prefix_lengths)  # Rule 3, or else rule 2.
        jumps = torch.where(phrase_lengths != 0, phrase_lengths, without_phrase)  # Rule 1.

        starts = _last_reached(positions + jumps, self._most_chars(chars))
        of_phrase, in_phrase = trie.syllables_at(nodes.gather(1, starts), positions - starts)
        syllables = torch.where(in_phrase, of_phrase, self.usual[chars])
        if not self._folds:
            return syllables
        return torch.where(syllables == self.folded_usual[chars], self.alone[chars], syllables)

    def _apply_fixed(self, trie: _Trie, chars: Tensor, syllables: Tensor) -> Tensor:
        """Lay the tokenizer's `phrases` on top. The longer wins, and then the earlier."""
        nodes = trie(self.letters[chars])
        if self._folds:
            folded = trie(self.folded_letters[chars])
            is_longer = trie.phrase_lengths[folded] > trie.phrase_lengths[nodes]
            nodes = torch.where(is_longer, folded, nodes)
        length = chars.shape[1]
        padded = nn.functional.pad(nodes, (trie.depth, 0))
        longest = torch.zeros_like(syllables)
        for step in range(trie.depth):
            earlier = padded[:, trie.depth - step : trie.depth - step + length]
            of_phrase, in_phrase = trie.syllables_at(earlier, step)
            wins = in_phrase & (trie.phrase_lengths[earlier] >= longest)
            syllables = torch.where(wins, of_phrase, syllables)
            longest = torch.where(wins, trie.phrase_lengths[earlier], longest)
        return syllables

    def _most_chars(self, chars: Tensor) -> int:
        if is_traced():
            return _MOST_TRACED_TOKENS * self._longest_token
        return chars.shape[1]


def is_traced() -> bool:
    """Whether the code is being recorded as a graph, and so must not branch on a value."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]


def _needs_fixed_shapes() -> bool:
    return is_traced() and not torch.compiler.is_exporting()


def _last_reached(next_positions: Tensor, most: int) -> Tensor:
    """For each position, the last one at or before it that is reached from 0 by these jumps.

    The jumps are composed into those of 2, 4, 8 and more steps. Each position then takes the
    longest ones that do not pass it. `most` is at least the length of a row.

    >>> _last_reached(torch.tensor([[2, 3, 3, 4]]), 4).tolist()
    [[0, 0, 2, 3]]
    """
    length = next_positions.shape[1]
    positions = torch.arange(length, device=next_positions.device)
    end = torch.zeros_like(next_positions[:, :1]) + length  # It leads to itself.
    jumps = [torch.cat([next_positions, end], dim=1)]
    for _ in range((most - 1).bit_length() - 1):
        jumps.append(jumps[-1].gather(1, jumps[-1]))
    reached = torch.zeros_like(next_positions)
    for jump in reversed(jumps):
        further = jump.gather(1, reached)
        reached = torch.where(further <= positions, further, reached)
    return reached
