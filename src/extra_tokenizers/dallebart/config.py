"""DalleBart's configuration, as far as its tokenizer needs it."""

from transformers import PreTrainedConfig


class DalleBartConfig(PreTrainedConfig):
    """Lets `AutoTokenizer` recognize `model_type: dallebart`. The model's own keys are kept."""

    model_type = "dallebart"

    max_text_length: int = 64
    normalize_text: bool = True
