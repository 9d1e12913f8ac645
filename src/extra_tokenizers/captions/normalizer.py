"""The steps that DALL·E mini's captions went through, oddities included.

The model was trained on this output, so none of it may be improved. `Normalizer` lists the steps
in order. Each returns early when it has nothing to do, and takes linear time, except inside
ftfy and emoji.
"""

import html
import re
from collections.abc import Callable

import emoji
import ftfy
from unidecode import unidecode

# The text is ASCII by the time marks are protected, so these letters are free to stand for them.
# As letters they count as word characters, and as non-ASCII they end a hashtag.
_DOT = "ð"
_APOSTROPHE = "á"
_SLASH = "ß"

_USUAL = r"\t\n -%'-~"  # Printable ASCII without the ampersand. ftfy rewrites CR and controls.
_EMOJI = r"\u200d\ufe0f\u2600-\u27bf\U0001f000-\U0001faff"  # In no encoding that ftfy repairs.
_UNUSUAL = re.compile(f"[^{_USUAL}]")
_NEEDS_REPAIR = re.compile(f"[^{_USUAL}{_EMOJI}](?<!&(?= ))")  # `& ` starts no HTML entity.
# No emoji holds these. The last one is left out, because the emoji library looks one back.
_PLAIN_STRETCH = re.compile(r"([ a-zA-Z,.]+)(?=[ a-zA-Z,.])")
_LONG_NUMBER = re.compile(r"&#([0-9]{20,})")
_PEOPLE = re.compile(r"<person>(?:[,\s]*(?:(?:and)+[,\s]*)?<person>)+")
_FIRST_REFERENCE = re.compile(r"\A\s*\[\d+\]")
_LAST_REFERENCE = re.compile(r"\[\d+\]\s*\Z")
_TAG = re.compile(r"<[^<]+?>")
_URL = re.compile(r"http\S+")
_COMMA_THEN_DIGIT = re.compile(r",\d")
_THOUSANDS = re.compile(r"(\d),(\d{3})")
_CONTRACTION = re.compile(r"'(?=(?:[stdm]|ll|re|ve)(?!\w))")
# A mark between two characters uses them up, so `u.s.a` matches once: the group passes over a
# second mark. Starting with the mark itself lets `re` jump to it.
_INNER_DOT = re.compile(r"\.(?<=\w\.)(\w\.?)")
_INNER_HYPHEN = re.compile(r"-(?<=\w-)(\w-?)")
_FRACTION = re.compile(r"/(?<=\d/)(\d/?)")
_HASHTAG = re.compile(r"#(\w+)", re.ASCII)
_REPEAT = re.compile(r"(\D)\1\1\1+")
_ANY_REPEAT = re.compile(r"(?s)(.)\1\1\1")  # Twice as quick to rule out.
_QUOTES = re.compile(r'"[\s"]*')
_COMMAS = re.compile(r",[\s,]*")
_SEPARATORS = bytes.maketrans(b"_#\\'`", b'   ""')
_PUNCTUATION = bytes.maketrans(b"()[]{}.,|:;?!=+~-/", b"," * 18)


class Normalizer:
    """Normalizes a caption. `split_words` is called for hashtags only."""

    def __init__(self, split_words: Callable[[str], list[str]]) -> None:
        self._split_words = split_words
        self.steps: list[Callable[[str], str]] = [
            make_ascii,
            str.lower,
            name_people,
            drop_references,
            drop_tags,
            drop_urls,
            drop_thousands_commas,
            protect_marks,
            split_hyphens,
            space_symbols,
            self.split_hashtags,
            unify_separators,
            unify_punctuation,
            restore_marks,
            shorten_repeats,
            merge_quotes,
            merge_commas,
            merge_spaces,
            trim_commas,
            add_prefix_space,
        ]

    def normalize(self, text: str) -> str:
        """`"A Red Fox!"` becomes `" a red fox"`."""
        for step in self.steps:
            text = step(text)
        return text

    def split_hashtags(self, text: str) -> str:
        """`#sunset_beachwalk` becomes `sunset beach walk`."""
        return _HASHTAG.sub(self._split_hashtag, text) if "#" in text else text

    def _split_hashtag(self, match: re.Match[str]) -> str:
        pieces = filter(None, match[1].split("_"))
        return " ".join([word for piece in pieces for word in self._split_words(piece)])


def make_ascii(text: str) -> str:
    """Repair the text, unescape HTML twice, name emoji, and transliterate."""
    if not _UNUSUAL.search(text):
        return text
    if _NEEDS_REPAIR.search(text):
        text = unescape_html(unescape_html(ftfy.fix_text(text)))
    # Both libraries go character by character, so skip the stretches of plain text.
    parts = _PLAIN_STRETCH.split(text)
    return "".join([part if part.isascii() else unidecode(emoji.demojize(part)) for part in parts])


def unescape_html(text: str) -> str:
    """`html.unescape`, without the limit on digits that `int` has."""
    if "&#" in text:
        # Any number of more than seven digits is beyond Unicode, so eight say enough.
        text = _LONG_NUMBER.sub(lambda match: "&#0" + match[1].lstrip("0")[:8], text)
    return html.unescape(text)


def name_people(text: str) -> str:
    """Several `<person>` in a row become `people`, and one becomes `a person`."""
    if "<" not in text:
        return text
    return _PEOPLE.sub(" people ", text).replace("<person>", " a person ")


def drop_references(text: str) -> str:
    """Drop a `[1]` at the very start, then one at the very end."""
    return _LAST_REFERENCE.sub("", _FIRST_REFERENCE.sub("", text)) if "[" in text else text


def drop_tags(text: str) -> str:
    """`<b>` becomes a space."""
    return _TAG.sub(" ", text) if "<" in text else text


def drop_urls(text: str) -> str:
    """Drop `http` and the rest of its word."""
    return _URL.sub("", text) if "http" in text else text


def drop_thousands_commas(text: str) -> str:
    """`1,234,567` becomes `1234567`. One pass would miss every second comma."""
    if "," not in text or not _COMMA_THEN_DIGIT.search(text):
        return text
    return _THOUSANDS.sub(r"\1\2", _THOUSANDS.sub(r"\1\2", text))


def protect_marks(text: str) -> str:
    """Hide the marks in `v2.0`, `it's` and `1/2` from the steps that treat punctuation."""
    if "." in text:
        text = _replace_mark(_INNER_DOT, _DOT, text)
    if "'" in text:
        text = _CONTRACTION.sub(_APOSTROPHE, text)
    return _replace_mark(_FRACTION, _SLASH, text) if "/" in text else text


def split_hyphens(text: str) -> str:
    """`well-known` becomes `well known`."""
    return _replace_mark(_INNER_HYPHEN, " ", text) if "-" in text else text


def space_symbols(text: str) -> str:
    """Put spaces around `%`, `&`, `/`, `$` and `*`."""
    for symbol in "%&/$*":
        if symbol in text:
            text = text.replace(symbol, f" {symbol} ")
    return text


def unify_separators(text: str) -> str:
    """`_`, `#` and `\\` become a space, and every kind of quote a spaced `"`."""
    return _translate(text, _SEPARATORS).replace('"', ' " ')


def unify_punctuation(text: str) -> str:
    """Brackets and other punctuation become commas."""
    return _translate(text, _PUNCTUATION)


def restore_marks(text: str) -> str:
    """Undo `protect_marks`."""
    if text.isascii():
        return text
    return text.replace(_DOT, ".").replace(_APOSTROPHE, "'").replace(_SLASH, "/")


def shorten_repeats(text: str) -> str:
    """Four or more of a character, unless it is a digit, become one."""
    return _REPEAT.sub(lambda match: match[1], text) if _ANY_REPEAT.search(text) else text


def merge_quotes(text: str) -> str:
    """A run of quotes and white space becomes one quote. Later steps take the space before it."""
    return _QUOTES.sub(' " ', text) if '"' in text else text


def merge_commas(text: str) -> str:
    """A run of commas and white space becomes one comma and a space."""
    return ", ".join(map(str.rstrip, _COMMAS.split(text))) if "," in text else text


def merge_spaces(text: str) -> str:
    """A run of white space becomes one space, or nothing at either end."""
    return " ".join(text.split())


def trim_commas(text: str) -> str:
    """Drop a comma at either end."""
    return text.removesuffix(",").removeprefix(",").strip()


def add_prefix_space(text: str) -> str:
    """Byte-level BPE then treats the first word like the others."""
    return " " + text


def _replace_mark(pattern: re.Pattern[str], mark: str, text: str) -> str:
    return pattern.sub(lambda match: mark + match[1], text)


def _translate(text: str, table: bytes) -> str:
    """`str.translate` for Latin-1 text, several times as fast."""
    return text.encode("latin-1").translate(table).decode("latin-1")
