"""ChineseBERT and DalleBart for transformers. Importing registers them with the Auto classes."""

from typing import TYPE_CHECKING

import transformers

from extra_tokenizers import registration
from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.chinesebert import tasks
from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.collators.masking import (
    DataCollatorForMaskedLMWithExtraFields,
    DataCollatorForPinyinMaskedLM,
)
from extra_tokenizers.collators.padding import DataCollatorWithExtraFields
from extra_tokenizers.dallebart.config import DalleBartConfig
from extra_tokenizers.dallebart.tokenizer import DalleBartTokenizer
from extra_tokenizers.dataset import encode_dataset
from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.fields import Field
from extra_tokenizers.runtime.exported import ExportedModel
from extra_tokenizers.spans.answers import Answer, decode_answers, encode_questions
from extra_tokenizers.spans.classifying import Label
from extra_tokenizers.spans.entities import Entity, encode_entities, entity_labels
from extra_tokenizers.spans.entity_decoding import decode_entities
from extra_tokenizers.spans.metrics import answer_metrics, entity_metrics
from extra_tokenizers.spans.predict import predict_answers, predict_entities, predict_labels
from extra_tokenizers.spans.scores import score_answers, score_entities
from extra_tokenizers.spelling.corrector import SpellingCorrector
from extra_tokenizers.spelling.draft import Correction, Edit
from extra_tokenizers.utils import optional
from extra_tokenizers.version import __version__

# The models are public too, but are left out so that `import *` works without torch.
__all__ = [
    "Answer",
    "ChineseBertConfig",
    "ChineseBertTokenizer",
    "Correction",
    "DalleBartConfig",
    "DalleBartTokenizer",
    "DataCollatorForMaskedLMWithExtraFields",
    "DataCollatorForPinyinMaskedLM",
    "DataCollatorWithExtraFields",
    "Edit",
    "Entity",
    "ExportedModel",
    "ExtraTokenizer",
    "Field",
    "Label",
    "SpellingCorrector",
    "TokenOutput",
    "__version__",
    "answer_metrics",
    "decode_answers",
    "decode_entities",
    "encode_dataset",
    "encode_entities",
    "encode_questions",
    "entity_labels",
    "entity_metrics",
    "predict_answers",
    "predict_entities",
    "predict_labels",
    "score_answers",
    "score_entities",
]

if TYPE_CHECKING:
    from extra_tokenizers.chinesebert.modeling import (
        ChineseBertForMaskedLM as ChineseBertForMaskedLM,
        ChineseBertForMultipleChoice as ChineseBertForMultipleChoice,
        ChineseBertForQuestionAnswering as ChineseBertForQuestionAnswering,
        ChineseBertForSequenceClassification as ChineseBertForSequenceClassification,
        ChineseBertForTokenClassification as ChineseBertForTokenClassification,
        ChineseBertModel as ChineseBertModel,
    )
    from extra_tokenizers.chinesebert.pretrained import (
        ChineseBertPreTrainedModel as ChineseBertPreTrainedModel,
    )

_MODELS = (*tasks.MODELS, "ChineseBertPreTrainedModel")


def __getattr__(name: str) -> object:
    """Import a model only when it is asked for, since the models need torch."""
    if name not in _MODELS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    optional.require("torch", name)
    from extra_tokenizers.chinesebert import modeling

    return getattr(modeling, name)


def __dir__() -> list[str]:
    """List the models too. Without torch, `help` and its like would fail on them."""
    return [*globals(), *(_MODELS if transformers.is_torch_available() else ())]


registration.install()
