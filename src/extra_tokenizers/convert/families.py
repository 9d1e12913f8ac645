<<<<<<< Updated upstream
"""A record for each family of models, registered with the Auto classes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import transformers
from transformers import CONFIG_MAPPING, AutoConfig, AutoTokenizer, PreTrainedConfig

from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.chinesebert.tasks import MODELS as MODELS
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.dallebart.config import DalleBartConfig
from extra_tokenizers.dallebart.tokenizer import DalleBartTokenizer, full_name
from extra_tokenizers.utils.aliases import FilePath


@dataclass(frozen=True)
class Family:
    """What the Auto classes and the command need for one kind of checkpoint."""

    config: type[PreTrainedConfig]
    tokenizer: type[ExtraTokenizer]
    vocab_file: str
    """Identifies a checkpoint that names neither its model nor its tokenizer."""
    describe: Callable[[Any, str, Any], dict[str, Any]]
    """What `show` prints beside the tokens, given the tokenizer, the text and its encoding."""
    other_model_types: tuple[str, ...] = ()
    full_name: Callable[[FilePath], FilePath] = str
    models: Mapping[str, str] = field(default_factory=dict)
    """Each model's class, and the Auto class that gives it."""
    modeling: str = ""
    """The module of the models, which needs torch."""


FAMILIES = (
    Family(
        DalleBartConfig,
        DalleBartTokenizer,
        "merges.txt",
        lambda tokenizer, text, _: {"normalized": tokenizer.normalize(text)},
        full_name=full_name,
    ),
    Family(
        ChineseBertConfig,
        ChineseBertTokenizer,
        "vocab.txt",
        lambda tokenizer, _, encoded: {
            "pinyin": tokenizer.decode_pinyin(encoded["pinyin_ids"]),
            "pinyin_ids": encoded["pinyin_ids"],
        },
        other_model_types=("bert",),
        models=MODELS,
        modeling="extra_tokenizers.chinesebert.modeling",
    ),
)


def recognize(source: str) -> tuple[Family, Checkpoint]:
    """The family of a folder or Hub name, even if it calls itself `bert`."""
    name: FilePath = source
    for family in FAMILIES:
        name = family.full_name(name)
    checkpoint = Checkpoint.pop_from_options(name, {})
    model_type = checkpoint.json("config.json").get("model_type")
    named = str(checkpoint.json("tokenizer_config.json").get("tokenizer_class"))
    for family in FAMILIES:
        model_types = family.config.model_type, *family.other_model_types
        if model_type in model_types or named.startswith(family.tokenizer.__name__):
            return family, checkpoint
    if model_type is not None:
        known = " or ".join(repr(family.config.model_type) for family in FAMILIES)
        raise ValueError(f"{source} is a {model_type!r} checkpoint, not {known}.")
    # The last family's tokenizer says what is missing.
    found = (family for family in FAMILIES if checkpoint.find(family.vocab_file))
    return next(found, FAMILIES[-1]), checkpoint


def register() -> None:
    """Register the configurations and tokenizers, and the models if torch is installed."""
    for family in FAMILIES:
        model_type = family.config.model_type
        # Another package that includes the model may have registered a fuller configuration.
        if family.models or model_type not in CONFIG_MAPPING:
            AutoConfig.register(model_type, family.config)
        AutoTokenizer.register(CONFIG_MAPPING[model_type], family.tokenizer)
        if not transformers.is_torch_available():
            continue
        for model, auto in family.models.items():
            model_class = getattr(import_module(family.modeling), model)
            getattr(transformers, auto).register(family.config, model_class)
=======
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
>>>>>>> Stashed changes
