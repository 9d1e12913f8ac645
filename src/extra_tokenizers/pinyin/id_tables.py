"""A transcriber and a vocabulary as tables, by which a model reads pinyin from token ids.

The tables come from the tokenizer's own reader and tries, so the dictionaries stay in one place.
`chinesebert/model/tensor_reader.py` applies them.

Every value is small, and so is every value that is computed from them. That is what makes an export
read alike in every runtime: OpenVINO, for one, computes int64 as int32.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from extra_tokenizers.pinyin.transcriber import Transcriber
from extra_tokenizers.pinyin.trie import CODE_BITS, CODE_MASK, Trie
from extra_tokenizers.utils.ragged import Array, boundaries, code_points, lengths_of, where

BREAK = "\n"
"""The text of a special token. It has no reading, and ends a phrase."""
ROOT = 1
"""The root of a trie. Node 0 stands for no node, and has no children."""
_BUCKETS = 1 << 17
"""About as many as the dictionary's trie has edges."""


class TrieTables(NamedTuple):
    """A trie in which a step is a fixed number of look-ups."""

    arrays: dict[str, Array]
    """The edges are a hash table: an edge's bucket is `bases[parent] + letter`.

    No two edges of one parent share a bucket. So within a bucket, the parent tells them apart.

    - `bases`: a random number for each node, which spreads the edges over the buckets.
    - `parents`, `child_nodes`: the two ends of each edge, in the order of the buckets.
    - `bucket_starts`, `bucket_ends`: where each bucket's edges lie.
    - `probes`: 0, 1, 2 and so on, as many as the fullest bucket has edges.
    - `depths`: the length of each node's prefix.
    - `phrase_lengths`: the length of the phrase that each node counts as, or 0.
    - `phrase_starts`: where that phrase's readings start in `syllables`.
    """
    depth: int
    """The length of the longest prefix."""


class IdTables(NamedTuple):
    """The tables that reading needs. One more id, after the last, stands for a hidden token."""

    arrays: dict[str, Array]
    """The vocabulary's characters are numbered. Number 0 stands for any that only ends a phrase.

    By token id:

    - `token_starts`, `token_lengths`: where a token's characters lie in `token_chars`.
    - `is_one_char`: whether a token is a single character, and so gets that character's reading.
    - `token_syllables`: the syllable of a token that reading in context leaves without one.

    By character number:

    - `letters`, `folded_letters`: the character, and its simplified form, as the tries know them.
    - `in_run`: whether the character continues a run of Han characters.
    - `usual`: the character's syllable outside any phrase.
    - `folded_usual`, `alone`: a traditional character that got its simplified form's usual reading
      (`folded_usual`) gets its own reading (`alone`) instead.

    By syllable number, `spellings` has the eight ids.
    """
    dictionary: TrieTables | None
    """The dictionary's phrases, or None if each token is read alone."""
    fixed: TrieTables | None
    """The tokenizer's own `phrases`, if it has any."""


def texts_of(tokens: Sequence[str], special_ids: Sequence[int]) -> list[str]:
    """Return the text that each id stands for, and then `BREAK`.

    >>> texts_of(["[PAD]", "猫", "##ing", ""], [0])
    ['\\n', '猫', 'ing', '\\n', '\\n']
    """
    texts = [token.removeprefix("##") or token or BREAK for token in tokens]
    for index in special_ids:
        texts[index] = BREAK
    return [*texts, BREAK]


def build(transcriber: Transcriber, tokens: Sequence[str], special_ids: Sequence[int]) -> IdTables:
    """Build the tables for a vocabulary, in which an unused id has the token `""`."""
    texts = texts_of(tokens, special_ids)
    codes, token_chars, token_lengths = _number_characters(transcriber, texts)
    loose = transcriber.loose
    reader = loose.reader if loose else transcriber.reader
    folded = loose.fold[codes] if loose else codes
    usual = reader.usual[folded]
    alphabet = np.union1d(codes, folded)
    token_syllables = np.zeros(len(texts), np.int32)
    dictionary = None
    if transcriber.reads_tokens:
        token_syllables[:-1] = [*map(transcriber.read_token, tokens)]
    else:
        syllables = reader.lexicon.phrase_readings
        dictionary = _trie_tables(reader.trie, reader.phrase_of_node, syllables, alphabet)
    fixed = None
    if transcriber.fixed.trie is not None:
        trie = transcriber.fixed.trie
        fixed = _trie_tables(trie, trie.phrase, transcriber.fixed.readings, alphabet)
    arrays = {
        "token_chars": token_chars,
        "token_starts": boundaries(token_lengths)[:-1],
        "token_lengths": token_lengths,
        "is_one_char": (lengths_of(texts) == 1) & (token_lengths == 1),  # A space may have none.
        "token_syllables": token_syllables,
        "letters": alphabet.searchsorted(codes),
        "folded_letters": alphabet.searchsorted(folded),
        "in_run": reader.in_range[folded],
        "usual": usual,
        "folded_usual": loose.usual_when_folded[codes] if loose else usual,
        "alone": loose.usual_alone[codes] if loose else usual,
        "spellings": transcriber.table,
    }
    return IdTables(_as_int32(arrays), dictionary, fixed)


def _number_characters(transcriber: Transcriber, texts: list[str]) -> tuple[Array, Array, Array]:
    """Number the characters of the texts.

    Returns each number's code point, the texts' numbers end to end, and how many each text has.
    Several characters in a row that can only end a phrase count as one, so most texts have one:

        texts     猫   ing   卡拉ok
        numbers   3    0     1 2 0
        counts    1    1     3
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
    return distinct, numbers[1:], counts


def _trie_tables(
    trie: Trie, phrase_of_node: Array, syllables: Array, alphabet: Array
) -> TrieTables:
    """Lay the trie out as tables. A letter is an index into `alphabet`, the sorted code points.

    Edges of characters that no token has are left out. A phrase with such a character stays as a
    prefix, which still decides how the text is read.
    """
    nodes = where(np.isin(trie.edges & CODE_MASK, alphabet) & (trie.depth > 0))
    letters = alphabet.searchsorted(trie.edges[nodes] & CODE_MASK)
    parents = (trie.edges[nodes] >> CODE_BITS) + ROOT
    node_count = len(trie.edges) + ROOT
    # A seeded `RandomState` draws the same in every NumPy, so an export is the same every time.
    bases = np.random.RandomState(0).randint(_BUCKETS, size=node_count)
    buckets = bases[parents] + letters
    order = buckets.argsort(kind="stable")
    sizes = np.bincount(buckets, minlength=_BUCKETS + len(alphabet))
    probes = np.arange(max(sizes.max(), 1))
    spare = np.zeros_like(probes)  # The last bucket's probes run on into these.
    arrays = {
        "bases": bases,
        "parents": np.append(parents[order], spare),
        "child_nodes": np.append(nodes[order] + ROOT, spare),
        "bucket_starts": boundaries(sizes)[:-1],
        "bucket_ends": boundaries(sizes)[1:],
        "probes": probes,
        "depths": np.append(0, trie.depth),
        "phrase_lengths": np.append(0, trie.depth[phrase_of_node]),
        "phrase_starts": np.append(0, trie.offset[phrase_of_node]),
        "syllables": syllables,
    }
    return TrieTables(_as_int32(arrays), int(trie.depth[nodes].max(initial=1)))


def _as_int32(arrays: dict[str, Array]) -> dict[str, Array]:
    return {name: array.astype(np.int32) for name, array in arrays.items()}
