"""From the logits of a text's windows to its entities."""

from extra_tokenizers.spans.entities import Decoder as Decoder, decode_entities as decode_entities
