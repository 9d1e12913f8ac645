"""Telling the Auto classes about us. Nothing else in transformers is touched."""

import transformers
from transformers import CONFIG_MAPPING, AutoConfig, AutoTokenizer

from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.dallebart.config import DalleBartConfig
from extra_tokenizers.dallebart.tokenizer import DalleBartTokenizer

_TASKS = (
    "MaskedLM",
    "MultipleChoice",
    "QuestionAnswering",
    "SequenceClassification",
    "TokenClassification",
)
MODELS = {"ChineseBertModel": "AutoModel"} | {
    f"ChineseBertFor{task}": f"AutoModelFor{task}" for task in _TASKS
}
"""Each of our models, and the Auto class that gives it."""


def register() -> None:
    """Register the configurations and tokenizers, and the models if torch is installed."""
    AutoConfig.register(ChineseBertConfig.model_type, ChineseBertConfig)
    AutoTokenizer.register(ChineseBertConfig, ChineseBertTokenizer)

    # A package that has the DalleBart model may have registered its fuller configuration.
    if DalleBartConfig.model_type not in CONFIG_MAPPING:
        AutoConfig.register(DalleBartConfig.model_type, DalleBartConfig)
    AutoTokenizer.register(CONFIG_MAPPING[DalleBartConfig.model_type], DalleBartTokenizer)

    if transformers.is_torch_available():
        from extra_tokenizers.chinesebert import modeling

        for model, auto in MODELS.items():
            getattr(transformers, auto).register(ChineseBertConfig, getattr(modeling, model))
