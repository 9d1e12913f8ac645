"""Registering our configurations, tokenizers and models with the Auto classes."""

import transformers
from transformers import CONFIG_MAPPING, AutoConfig, AutoTokenizer

from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.chinesebert.tasks import MODELS
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.dallebart.config import DalleBartConfig
from extra_tokenizers.dallebart.tokenizer import DalleBartTokenizer


def register() -> None:
    """Register the configurations and the tokenizers, and the models if torch is installed."""
    # A package that has DalleBart's model may have registered a fuller configuration.
    if DalleBartConfig.model_type not in CONFIG_MAPPING:
        AutoConfig.register(DalleBartConfig.model_type, DalleBartConfig)
    AutoTokenizer.register(CONFIG_MAPPING[DalleBartConfig.model_type], DalleBartTokenizer)

    AutoConfig.register(ChineseBertConfig.model_type, ChineseBertConfig)
    AutoTokenizer.register(ChineseBertConfig, ChineseBertTokenizer)
    if transformers.is_torch_available():
        from extra_tokenizers.chinesebert import modeling

        for model_name, auto_name in MODELS.items():
            auto_class = getattr(transformers, auto_name)
            auto_class.register(ChineseBertConfig, getattr(modeling, model_name))
