"""A subclass with one output of each kind for any stock class, and what it must give."""

from extra_tokenizers import ExtraTokenizer, TokenOutput


def subclass_of(stock_class):
    class Mine(ExtraTokenizer, stock_class):
        def extra_outputs(self):
            return [
                TokenOutput("doubled", by_id=range(0, 2 * len(self) + 200, 2), padding=-1),
                TokenOutput("codes", by_character=lambda text: [*map(ord, text)], special=-2),
                TokenOutput("tags", padding=-3, special=-4),
            ]

    return Mine


def tags_for(texts):
    """A value for each word or character, which differs between the texts."""
    return [[100 * row + at + 1 for at in range(len(text))] for row, text in enumerate(texts)]


def call_with_tags(tokenizer, *sides, **options):
    tags = dict(zip(("tags", "tags_pair"), map(tags_for, sides), strict=False))
    return dict(tokenizer(*sides, **tags, **options))


def expected(stock, *sides, **options):
    """The stock tokenizer's result, with the three outputs worked out token by token."""
    encoded = stock(*sides, **options)
    result = dict(encoded) | {"doubled": [], "codes": [], "tags": []}
    examples = encoded.get("overflow_to_sample_mapping", range(len(sides[0])))
    for encoding, example in zip(encoded.encodings, examples, strict=True):
        tokens = [_token(encoding, index, sides, example) for index in range(len(encoding))]
        for place, name in enumerate(("doubled", "codes", "tags")):
            result[name].append([token[place] for token in tokens])
    return result


def _token(encoding, index, sides, example):
    doubled = 2 * encoding.ids[index]
    if not encoding.attention_mask[index]:
        return -1, 0, -3
    if encoding.special_tokens_mask[index]:
        return doubled, -2, -4
    texts = sides[encoding.sequence_ids[index]]
    text = texts[example]
    tags = tags_for(texts)[example]
    is_split = not isinstance(text, str)
    word = encoding.word_ids[index]
    source = text[word] if is_split else text
    span = range(*encoding.offsets[index])
    first = next(iter([at for at in span if not source[at].isspace()] or span), None)
    code = 0 if first is None else ord(source[first])
    if is_split:
        return doubled, code, tags[word]
    return doubled, code, 0 if first is None else tags[first]
