"""What `ChineseBertTokenizer` computes, in slow and plain Python.

Ids and offsets are the stock `BertTokenizer`'s. Readings come from pypinyin 0.38.1's dictionaries,
which the package ships as a data file. None of the package's code is used.
"""

from functools import cache
from importlib.resources import files
from itertools import groupby, islice

import numpy as np

SYMBOLS = "012345abcdefghijklmnopqrstuvwxyz"
MARKED_NEUTRAL = """
a ba bei bian bo chen da dang de e gu guo hng huai huang huo jia jiang jie jiu ke la le lei li lie
lo lou luo ma me men mie na nang ne o ou qu shang shi shui si suo ti tiao tou wa xu ya yo zan zha
zhe zi zuo
"""


@cache
def dictionaries():
    """Each character's first reading, each phrase's readings, all prefixes, and the Han ranges."""
    with np.load(files("extra_tokenizers") / "pinyin/readings.npz") as arrays:
        data = {name: array.tolist() for name, array in arrays.items()}
    syllables, first_reading, phrases = data["syllables"], {}, {}
    readings = iter(data["char_readings"])
    for code, count in zip(data["chars"], data["char_counts"], strict=True):
        first, *_ = islice(readings, count)
        first_reading[chr(code)] = syllables[first]
    chars, readings = map(chr, data["phrase_chars"]), iter(data["phrase_readings"])
    for length in data["phrase_lengths"]:
        phrases["".join(islice(chars, length))] = [syllables[i] for i in islice(readings, length)]
    prefixes = {phrase[: end + 1] for phrase in phrases for end in range(len(phrase))}
    return first_reading, phrases, prefixes, data["han_ranges"]


def read(text):
    """A syllable for each character, or "" for none. Each run of Han characters is read alone."""
    first_reading, phrases, prefixes, ranges = dictionaries()
    readings = []
    for is_han, chars in groupby(text, lambda char: any(a <= ord(char) < b for a, b in ranges)):
        rest = "".join(chars)
        if not is_han:
            readings += [""] * len(rest)
            continue
        while rest:
            length = 1  # Of the longest prefix of any phrase.
            while length < len(rest) and rest[: length + 1] in prefixes:
                length += 1
            if rest[:length] in phrases:  # Rule 1: a phrase has its own readings.
                readings += phrases[rest[:length]]
            elif length == len(rest):  # Rule 2: a prefix that ends the run is skipped whole.
                readings += [first_reading.get(char, "") for char in rest]
            else:  # Rule 3: there is no falling back to a shorter phrase.
                readings.append(first_reading.get(rest[0], ""))
                length = 1
            rest = rest[length:]
    return readings


def spell(syllable):
    """Eight ids. The published tables give a 5 to some neutral syllables, and not to the others."""
    syllable += "5" * (syllable in MARKED_NEUTRAL.split())
    if not set(syllable) <= set(SYMBOLS):
        return [0] * 8
    return [SYMBOLS.index(symbol) for symbol in syllable.ljust(8, "0")]


def pinyin_ids(encoding, example, read=read):
    """The pinyin of one of the stock tokenizer's encodings. `example` holds its text, or its pair.

    A token that spans one character has its reading. Pre-split words are read as one text.
    """
    readings, rows = [read("".join(text)) for text in example], []
    places = zip(encoding.offsets, encoding.sequence_ids, encoding.word_ids, strict=True)
    for (start, end), side, word in places:
        if end - start != 1:
            rows.append(spell(""))
            continue
        earlier_words = example[side][:word] if isinstance(example[side], list) else []
        rows.append(spell(readings[side][len("".join(earlier_words)) + start]))
    return rows
