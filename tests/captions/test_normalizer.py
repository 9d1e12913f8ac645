import html

import emoji
import ftfy
import pytest
from hypothesis import given, strategies as st
from unidecode import unidecode

from extra_tokenizers.captions.hashtags import WordSplitter, parse_word_list
from extra_tokenizers.captions.normalizer import make_ascii
from extra_tokenizers.checkpoint.files import read_text
from tests.support.samples import write_lines
from tests.support.strategies import ANY_TEXT, CAPTION


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("A Red Fox", "a red fox"),
        ("cafÃ© crème", "cafe creme"),
        ("a\rb\x07c", "a bc"),
        ("this &amp;amp; that &copy 2020", "this & that, copyright, 2020"),
        ("go 🚀", "go, rocket"),
        ("<PERSON>, and <person> meet <person>", "people meet a person"),
        (" [1] a [2] b [3] ", "a, 2, b"),
        ("<b>bold</b> <mask> a<b", "bold a<b"),
        ("see https://example.org/a now, http", "see now, http"),
        ("1,234,567,890 and 1,23", "1234567890 and 1, 23"),
        ("u.s.a. v2.0", "u.s, a, v2.0"),
        ("it's 'quoted' we'llx", 'it\'s " quoted " we " llx'),
        ("1/2/3 a/b", "1/2, 3 a, b"),
        ("a-b-c well-known", "a b, c well known"),
        ("5% $3 a*b", "5 % $ 3 a * b"),
        ("x#sunsetbeach_walk", "xsunset beach walk"),
        ("#mom's day", "mom's day"),
        ("a_b\\c # d", "a b c d"),
        ("sooooo good 10000 aaa", "so good 10000 aaa"),
        ('a "" ` b', 'a " b'),
        ("(a);; b ?!", "a, b"),
        ("&#" + "0" * 4900 + "65; &#" + "9" * 5000, "a"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_steps(dalle, text, expected):
    assert dalle.normalize(text) == f" {expected}"


def plainly(text):
    return unidecode(emoji.demojize(html.unescape(html.unescape(ftfy.fix_text(text)))))


EMOJI = st.sampled_from(sorted(emoji.EMOJI_DATA))


@given(st.lists(CAPTION | EMOJI | ANY_TEXT, max_size=4).map("".join))
def test_skipping_the_libraries_changes_nothing(text):
    assert make_ascii(text) == plainly(text)


def test_skipping_the_libraries_changes_no_symbol_or_emoji():
    codes = [*range(0x250), *range(0x2000, 0x2800), *range(0x1F000, 0x1FB00)]
    for symbol in (*map(chr, codes), *emoji.EMOJI_DATA):
        text = f"{symbol}a {symbol}{symbol} b\ufe0f{symbol}\u200d, c"
        assert make_ascii(text) == plainly(text)
        assert make_ascii(f"a{symbol} b") == plainly(f"a{symbol} b")


@given(CAPTION | ANY_TEXT)
def test_any_text_normalizes(dalle, text):
    normalized = dalle.normalize(text)
    assert normalized.isascii()
    assert normalized == " " + " ".join(normalized.lower().split())


@pytest.mark.parametrize(
    ("words", "piece", "expected"),
    [
        ("the sun set sunset", "sunset", "sunset"),  # log 4 is less than log 2 + log 3.
        ("the sun set x y z sunset", "sunset", "sun set"),
        ("a b ab ab", "ab", "a b"),  # The last line counts.
        ("a ab b", "aab", "a ab"),
        ("a aa", "aa", "a a"),
        ("x a b aa", "aa", "a a"),  # A tie goes to the shortest last word.
        ("sun", "qsun", "q s u n"),  # So does a tie at infinity.
        ("sun", "sun2024", "sun 2024"),
    ],
)
def test_hashtag_splits(tmp_path, words, piece, expected):
    write_lines(tmp_path / "words.txt", [f"{word} 1" for word in words.split()])
    assert (
        WordSplitter(parse_word_list(read_text(tmp_path / "words.txt"), "words")).split(piece)
        == expected.split()
    )
