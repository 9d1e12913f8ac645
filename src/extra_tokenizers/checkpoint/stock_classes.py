"""The stock class that an `ExtraTokenizer` is built on."""

from collections.abc import Mapping

from transformers import PreTrainedTokenizerBase
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers import compat

_MODELS = "transformers.models."
_VOCABULARY_ARGUMENTS = ("tokenizer_file", "vocab_file", "vocab", "gguf_file", "tokenizer_object")


def stock_class_of(tokenizer_class: type) -> type[PreTrainedTokenizerFast]:
    """Return the base class that builds the backend. That may be transformers' generic class."""
    return _stock_bases(tokenizer_class)[0]  # type: ignore[return-value]


def check_supported(tokenizer_class: type) -> None:
    """Refuse a stock class whose results would differ once its calls go through our engine."""
    refusal = f"{tokenizer_class.__name__} cannot be built on"
    for base in _stock_bases(tokenizer_class):
        if not issubclass(base, PreTrainedTokenizerFast):
            raise TypeError(f"{refusal} {base.__name__}, which is not a fast tokenizer.")
    for base in tokenizer_class.__mro__:
        is_stock = base in _stock_bases(tokenizer_class) or base.__module__.startswith(_MODELS)
        method = is_stock and compat.own_encoding_method(base)
        if method:
            raise TypeError(
                f"{refusal} {stock_class_of(tokenizer_class).__name__}. That class has a {method} "
                "of its own, which ExtraTokenizer would bypass."
            )


def check_has_vocabulary(stock_class: type, arguments: Mapping[str, object]) -> None:
    """Refuse a checkpoint from which transformers would build only the special tokens."""
    if not any(map(arguments.get, _VOCABULARY_ARGUMENTS)):
        raise OSError(
            f"{arguments.get('name_or_path')} has neither tokenizer.json nor another vocabulary "
            f"file that {stock_class.__name__} reads."
        )


def _stock_bases(tokenizer_class: type) -> list[type[PreTrainedTokenizerBase]]:
    """Return the tokenizer classes among the bases that do not derive from `ExtraTokenizer`."""
    return [
        base
        for base in tokenizer_class.__mro__
        if issubclass(base, PreTrainedTokenizerBase)
        and base is not PreTrainedTokenizerBase
        and not hasattr(base, "_call_options")
    ]
