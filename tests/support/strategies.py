"""Texts and call options for the property tests."""

from hypothesis import strategies as st
from tokenizers import AddedToken

from tests.support import reference_encoder
from tests.support.samples import SENTENCES

ANY_TEXT = st.text(st.characters(codec="utf-8"), max_size=30)
_PARTS = [
    *"".join(SENTENCES),
    *("银行", "重庆", "音乐", "值得", "那些", "弟弟", "离不了", "〇", "兙", "\uf900", "𠀀"),
    *("OK", "a", "abc12", "Café", "playing", "한", "İ", "e\u0301", "\u0301", "Σ", "……", "😀"),
    *(" ", "  ", "\n", "\t", "\u3000", "\u2028", "\u200b", "\0", "\ufffd", "[MASK]", "[SEP]", "#"),
]


def _overlapping_phrases():
    """Phrases that start inside another phrase, or share its start, and so need all three rules."""
    first_reading, phrases, *_ = reference_encoder.dictionaries()
    unusual = {each for each in phrases if phrases[each] != [*map(first_reading.get, each)]}
    return sorted(
        phrase[:end]
        for phrase in phrases
        for end in range(3, len(phrase) + 1)
        if phrase[:2] in unusual or phrase[end - 2 : end] in unusual
    )


_PART = st.sampled_from(_PARTS)
_PHRASE = st.deferred(lambda: st.sampled_from(_overlapping_phrases()))
CHINESE = st.lists(_PART, max_size=14).map("".join)
CHINESE |= st.lists(_PART | _PHRASE, max_size=4).map("".join)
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
    st.sampled_from(["重庆", "猫", "Ok", "a", "abc", "é", "a b", "\n", "fox", " red", "1,", "[X]"])
    | st.sampled_from(["银行", "行行长", "银行行", "在重", "好，", "猫 ", "a猫", "한猫", "豈"]),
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
