"""DalleBart's configuration, as far as its tokenizer needs it."""

from transformers import PreTrainedConfig


class DalleBartConfig(PreTrainedConfig):
    """Lets `AutoTokenizer` recognize `model_type: dallebart`. The model's own keys are kept.

    Args:
        max_text_length: The most tokens that the model takes.
        normalize_text: The model was trained on normalized captions.
    """

    model_type = "dallebart"

    max_text_length: int = 64
    normalize_text: bool = True
