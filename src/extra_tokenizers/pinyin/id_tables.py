"""A transcriber and a vocabulary as tables, by which a model reads pinyin from token ids.

The tables come from the tokenizer's own reader and tries, so the dictionaries stay in one place.
`chinesebert/model/reader.py` applies them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from extra_tokenizers.pinyin.transcriber import Transcriber
from extra_tokenizers.pinyin.trie import CODE_BITS, CODE_MASK, Trie
from extra_tokenizers.utils.ragged import Array, boundaries, code_points, lengths_of, spans, where

BREAK = "\n"
"""The text of a special token. It has no reading, and ends a phrase."""
ROOT = 1
"""The root of a trie. Node 0 stands for no node, and has no children."""
BUCKETS = 131_071
"""A prime, so that the remainder of an edge spreads evenly."""


class TrieTables(NamedTuple):
    """A trie in which a step is a fixed number of look-ups."""

    arrays: dict[str, Array]
    """The edges lie in the order of their bucket, which is their remainder by `BUCKETS`.

    - `edges`, `child_nodes`: each edge as `parent << 21 | code point`, and where it leads.
    - `bucket_starts`: where each bucket's edges start.
    - `probes`: 0, 1, 2 and so on, as many as the fullest bucket has edges.
    - `depths`, `phrase_lengths`, `phrase_starts`: by node, the length of its prefix, and that of
      the phrase that it counts as, if any, with the start of that phrase's `syllables`.
    """
    depth: int


class IdTables(NamedTuple):
    """All that reading needs. One more id, after the last, stands for a hidden token."""

    arrays: dict[str, Array]
    """Characters are numbered. Number 0 stands for all that can only end a phrase.

    - `token_chars`, `token_lengths`: each id's characters, and how many they are.
    - `is_one_char`: whether an id's token is a single character, and so gets its reading.
    - `token_syllables`: what an id gets if that leaves it with none.
    - `codes`, `folded_codes`: each character's code point, and the one that phrases are matched by.
    - `in_run`, `usual`: whether it continues a run of Han characters, and its usual syllable.
    - `folded_usual`, `alone`: where reading gives it the first, it gets the second.
    - `spellings`: each syllable's eight ids.
    """
    dictionary: TrieTables | None
    fixed: TrieTables | None
    """The tokenizer's own `phrases`."""


def texts_of(tokens: Sequence[str], special_ids: Sequence[int]) -> list[str]:
    """The text that each id stands for, and then `BREAK`.

    >>> texts_of(["[PAD]", "猫", "##ing", ""], [0])
    ['\\n', '猫', 'ing', '\\n', '\\n']
    """
    texts = [token.removeprefix("##") or token or BREAK for token in tokens]
    for index in special_ids:
        texts[index] = BREAK
    return [*texts, BREAK]


def build(transcriber: Transcriber, tokens: Sequence[str], special_ids: Sequence[int]) -> IdTables:
    """The tables for a vocabulary, in which an unused id has the token `""`."""
    texts = texts_of(tokens, special_ids)
    codes, token_chars, token_lengths = _number_characters(transcriber, texts)
    loose = transcriber.loose
    reader = loose.reader if loose else transcriber.reader
    folded = loose.fold[codes] if loose else codes
    usual = reader.usual[folded]
    token_syllables = np.zeros(len(texts), np.int32)
    dictionary = None
    if transcriber.reads_tokens:
        token_syllables[:-1] = [*map(transcriber.read_token, tokens)]
    else:
        syllables = reader.lexicon.phrase_readings
        dictionary = _trie_tables(reader.trie, reader.phrase_of_node, syllables, folded)
    fixed = None
    if transcriber.fixed.trie is not None:
        trie = transcriber.fixed.trie
        fixed = _trie_tables(
            trie, trie.phrase, transcriber.fixed.readings, np.append(codes, folded)
        )
    arrays = {
        "token_chars": token_chars,
        "token_lengths": token_lengths,
        "is_one_char": (lengths_of(texts) == 1) & (token_lengths == 1),  # A space may have none.
        "token_syllables": token_syllables,
        "codes": codes,
        "folded_codes": folded,
        "in_run": reader.in_range[folded],
        "usual": usual,
        "folded_usual": loose.usual_when_folded[codes] if loose else usual,
        "alone": loose.usual_alone[codes] if loose else usual,
        "spellings": transcriber.table,
    }
    return IdTables(
        {name: array.astype(np.int32) for name, array in arrays.items()}, dictionary, fixed
    )


def _number_characters(transcriber: Transcriber, texts: list[str]) -> tuple[Array, Array, Array]:
    """Each character's code point, and each text's characters by number, with their count.

    Several characters in a row that can only end a phrase count as one, so most texts have one:

        texts     猫   ing   卡拉ok
        numbers   3    0     1 2 0
    """
    codes = code_points("".join(texts))
    owners = np.arange(len(texts)).repeat(lengths_of(texts))
    loose = transcriber.loose
    if loose:
        positions = loose.positions(codes)
        codes = codes[positions]
        owners = owners[positions]
    folded = loose.fold[codes] if loose else codes
    in_range = transcriber.reader.in_range
    fixed_codes = code_points("".join(transcriber.phrases))
    matters = in_range[codes] | in_range[folded]
    matters |= np.isin(codes, fixed_codes) | np.isin(folded, fixed_codes)
    is_kept = matters.copy()
    is_kept[:1] = True
    is_kept[1:] |= matters[:-1] | (owners[1:] != owners[:-1])

    distinct, numbers = np.unique(np.append(0, (codes * matters)[is_kept]), return_inverse=True)
    counts = np.bincount(owners[is_kept], minlength=len(texts))
    chars = np.zeros((len(texts), counts.max()), np.int32)
    chars[owners[is_kept], spans(np.zeros_like(counts), counts)] = numbers[1:]
    return distinct, chars, counts


def _trie_tables(trie: Trie, phrase_of_node: Array, syllables: Array, codes: Array) -> TrieTables:
    """The trie without the edges of characters that no token has.

    A phrase with such a character stays as a prefix, which still decides how the text is read.
    """
    nodes = where(np.isin(trie.edges & CODE_MASK, codes) & (trie.depth > 0))
    edges = trie.edges[nodes] + (ROOT << CODE_BITS)
    buckets = edges % BUCKETS
    order = buckets.argsort()
    sizes = np.bincount(buckets, minlength=BUCKETS)
    probes = np.arange(max(sizes.max(), 1))
    spare = np.zeros_like(probes)  # The last bucket's probes run on into these.
    small = {
        "child_nodes": np.append(nodes[order] + ROOT, spare),
        "bucket_starts": boundaries(sizes)[:-1],
        "probes": probes,
        "depths": np.append(0, trie.depth),
        "phrase_lengths": np.append(0, trie.depth[phrase_of_node]),
        "phrase_starts": np.append(0, trie.offset[phrase_of_node]),
        "syllables": syllables,
    }
    arrays = {name: array.astype(np.int32) for name, array in small.items()}
    arrays["edges"] = np.append(edges[order], spare - 1)
    return TrieTables(arrays, int(trie.depth[nodes].max(initial=1)))
