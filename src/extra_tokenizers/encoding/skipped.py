"""BPE without an unknown token skips a character that it lacks, which shifts the later offsets."""

from collections.abc import Sequence

from tokenizers import Tokenizer, models

from extra_tokenizers.utils.batch import Side


def check_nothing_is_skipped(
    backend: Tokenizer, name: str, texts: Sequence[Side], first_row: int, known: set[str]
) -> None:
    """Refuse a text with such a character. `known` collects those that the backend does have."""
    model = backend.model
    if not isinstance(model, models.BPE) or model.unk_token or model.byte_fallback:
        return
    normalizer = backend.normalizer
    splitter = backend.pre_tokenizer
    whole_texts = [text if isinstance(text, str) else "".join(text) for text in texts]
    for char in dict.fromkeys("".join(whole_texts)):
        if char in known:
            continue
        normalized = normalizer.normalize_str(char) if normalizer else char
        pieces = splitter.pre_tokenize_str(normalized) if splitter else [(normalized, None)]
        if not all(model.tokenize(symbol) for piece, _ in pieces for symbol in piece):
            row = first_row + next(row for row, text in enumerate(whole_texts) if char in text)
            raise ValueError(
                f"{name}, row {row}: the tokenizer has no token for {char!r} and skips it, which "
                "makes its offsets wrong. Remove such characters, or give the texts as lists of "
                "words with a value or tag for each."
            )
        known.add(char)
