"""The kinds of checkpoint that the commands take, and telling which kind one is."""

from types import ModuleType
from typing import NamedTuple

from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.convert import chinesebert, dallebart
from extra_tokenizers.dallebart.tokenizer import DalleBartTokenizer, full_name


class Family(NamedTuple):
    """One kind of checkpoint."""

    model_types: tuple[str, ...]
    """What its `config.json` may say."""
    tokenizer: type[ExtraTokenizer]
    converter: ModuleType
    """The module that loads its tokenizer for `convert`, and writes what is particular to it."""


DALLEBART = Family(("dallebart",), DalleBartTokenizer, dallebart)
CHINESEBERT = Family(("chinesebert", "bert"), ChineseBertTokenizer, chinesebert)


def recognize(source: str) -> tuple[Family, Checkpoint]:
    """Find the family of a folder or a Hub name, even if it calls itself `bert`."""
    checkpoint = Checkpoint.open(full_name(source), {})
    model_type = checkpoint.json("config.json").get("model_type")
    tokenizer_name = str(checkpoint.json("tokenizer_config.json").get("tokenizer_class"))
    for family in (DALLEBART, CHINESEBERT):
        if model_type in family.model_types or tokenizer_name.startswith(family.tokenizer.__name__):
            return family, checkpoint
    if model_type is not None:
        raise ValueError(
            f"{source} is a {model_type!r} checkpoint, not 'dallebart' or 'chinesebert'."
        )
    # If the vocabulary is missing too, ChineseBERT's tokenizer says so.
    return (DALLEBART if checkpoint.find("merges.txt") else CHINESEBERT), checkpoint
