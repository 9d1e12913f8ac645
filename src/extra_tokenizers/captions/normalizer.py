"""The steps that DALL·E mini's captions went through, oddities included.

The model was trained on this output, so none of it may be improved. `Normalizer` lists the steps
in order. Each returns early when it has nothing to do, and each of ours takes linear time.
"""

import html
import re
from collections.abc import Callable

import emoji
import ftfy
from unidecode import unidecode

# The text is ASCII by the time marks are protected, so these letters are free to stand for them.
# As letters they count as word characters, and as non-ASCII they end a hashtag.
_DOT, _APOSTROPHE, _SLASH = "ð", "á", "ß"

_NEEDS_REPAIR = re.compile(r"[^\t\n -%'-~]")  # Anything but printable ASCII, or an ampersand.
_LONG_NUMBER = re.compile(r"&#([0-9]{20,})")
_PEOPLE = re.compile(r"<person>(?:[,\s]*(?:(?:and)+[,\s]*)?<person>)+")
_FIRST_REFERENCE = re.compile(r"\A\s*\[\d+\]")
_LAST_REFERENCE = re.compile(r"\[\d+\]\s*\Z")
_TAG = re.compile(r"<[^<]+?>")
_URL = re.compile(r"http\S+")
_THOUSANDS = re.compile(r"(\d),(\d{3})")
_INNER_DOT = re.compile(r"\w\.\w")
_CONTRACTION = re.compile(r"'(?=(?:[stdm]|ll|re|ve)(?!\w))")
_FRACTION = re.compile(r"\d/\d")
_INNER_HYPHEN = re.compile(r"\w-\w")
_HASHTAG = re.compile(r"#(\w+)", re.ASCII)
_REPEAT = re.compile(r"(\D)\1\1\1+")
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

    def __call__(self, text: str) -> str:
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
    if not _NEEDS_REPAIR.search(text):
        return text
    text = unescape_html(unescape_html(ftfy.fix_text(text)))
    return text if text.isascii() else unidecode(emoji.demojize(text))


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
    for _ in range(2):
        if "," not in text or not _THOUSANDS.search(text):
            break
        text = _THOUSANDS.sub(r"\1\2", text)
    return text


def protect_marks(text: str) -> str:
    """Hide the marks in `v2.0`, `it's` and `1/2` from the steps that treat punctuation."""
    if "." in text:
        text = _replace_middle(_INNER_DOT, _DOT, text)
    if "'" in text:
        text = _CONTRACTION.sub(_APOSTROPHE, text)
    return _replace_middle(_FRACTION, _SLASH, text) if "/" in text else text


def split_hyphens(text: str) -> str:
    """`well-known` becomes `well known`."""
    return _replace_middle(_INNER_HYPHEN, " ", text) if "-" in text else text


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
    return _REPEAT.sub(lambda match: match[1], text)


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


def _replace_middle(pattern: re.Pattern[str], mark: str, text: str) -> str:
    """Replace the second of three characters. All three are used up, so `u.s.a` matches once."""
    return pattern.sub(lambda match: match[0][0] + mark + match[0][2], text)


def _translate(text: str, table: bytes) -> str:
    """`str.translate` for Latin-1 text, several times as fast."""
    return text.encode("latin-1").translate(table).decode("latin-1")
