"""Texts and call options for the property tests."""

from hypothesis import strategies as st
from tokenizers import AddedToken

from tests.support.samples import SENTENCES

ANY_TEXT = st.text(st.characters(codec="utf-8"), max_size=30)
_PARTS = [
    *"".join(SENTENCES),
    *("银行", "重庆", "音乐", "值得", "那些", "弟弟", "离不了", "〇", "兙", "\uf900", "𠀀"),
    *("OK", "a", "abc12", "Café", "playing", "한", "İ", "e\u0301", "\u0301", "Σ", "……", "😀"),
    *(" ", "  ", "\n", "\t", "\u3000", "\u2028", "\u200b", "\0", "\ufffd", "[MASK]", "[SEP]", "#"),
]
CHINESE = st.lists(st.sampled_from(_PARTS), max_size=14).map("".join)
_CAPTION_PARTS = [
    *(
        "red",
        "Fox",
        "sunset",
        "beach",
        "and",
        "s",
        "1",
        "234",
        "aaaa",
        "http",
        "<person>",
        "<mask>",
    ),
    *("&amp;", "&#39;", "é", "Ã©", "猫", "🚀", "❤️", "\u200d", "\r", "\n", "\x1c", " ", " ", " "),
    *"#_.,'\"/-[]<>%!",
]
CAPTION = st.lists(st.sampled_from(_CAPTION_PARTS), max_size=14).map("".join)
ADDED = st.builds(
    AddedToken,
    st.sampled_from(["重庆", "猫", "Ok", "a", "abc", "é", "a b", "\n", "fox", " red", "1,", "[X]"]),
    **dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), st.booleans()),
)
SIDES = st.sampled_from(["left", "right"])
TRUNCATION = st.one_of(
    st.just({}),
    st.fixed_dictionaries(
        {
            "truncation": st.sampled_from([True, "longest_first", "only_first", "only_second"]),
            "max_length": st.integers(4, 20),
        },
        optional={"stride": st.integers(0, 3), "return_overflowing_tokens": st.booleans()},
    ),
)


@st.composite
def examples(draw, text, split):
    """A few rows of one or two texts, or with `split` of lists of words."""
    side = st.lists(text, max_size=3) if split else text
    return draw(st.lists(st.tuples(*[side] * draw(st.integers(1, 2))), min_size=1, max_size=4))
