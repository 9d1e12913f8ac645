"""ChineseBERT's models: transformers' BERT encoder, heads and losses on our embeddings.

`Trainer` keeps only the columns that `forward` names, so each one is spelled out.
"""

import warnings
from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.bert import modeling_bert as bert

from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.chinesebert.embeddings import ChineseBertEmbeddings, check_ids

_PUBLISHED_MASK_ID = 103


class ChineseBertPreTrainedModel(bert.BertPreTrainedModel):
    """What the models share."""

    config_class = ChineseBertConfig
    config: ChineseBertConfig
    # The published weights hold a pooler and an MLM head, which most tasks have no use for.
    _keys_to_ignore_on_load_unexpected = ["position_ids", r"pooler\.", r"^cls\."]  # noqa: RUF012

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        """Resize the token table, and the glyph table with it. New tokens get a blank glyph."""
        tokens = super().resize_token_embeddings(*args, **kwargs)
        table: Any = self.base_model.get_submodule("embeddings.glyph_embeddings.embedding")
        if (extra := tokens.num_embeddings - len(table.weight)) != 0:
            resized = nn.functional.pad(table.weight.detach(), (0, 0, 0, extra))
            table.weight = nn.Parameter(resized, table.weight.requires_grad)
            table.num_embeddings = tokens.num_embeddings
        return tokens

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoModel") -> None:
        """Do nothing. It would make later saves copy our source files in place of the loader."""


class ChineseBertModel(ChineseBertPreTrainedModel, bert.BertModel):
    """The encoder. `pinyin_ids` is `[B, L, 8]`, or flat as `[B, 8 * L]`.

    `inputs_embeds` replaces the token look-up alone: glyph and pinyin still need their ids.
    """

    _no_split_modules = ["ChineseBertEmbeddings", "BertLayer"]  # noqa: RUF012

    def __init__(self, config: ChineseBertConfig, add_pooling_layer: bool = True) -> None:
        super().__init__(config, add_pooling_layer)
        self.embeddings: ChineseBertEmbeddings = ChineseBertEmbeddings(config)
        self.post_init()  # type: ignore[no-untyped-call]

    def forward(
        self,
        input_ids: Tensor | None = None,
        pinyin_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        fused = self.embeddings.fuse(*check_ids(input_ids, pinyin_ids), inputs_embeds)
        return super().forward(None, attention_mask, token_type_ids, position_ids, fused, **kwargs)


class _TaskModel(ChineseBertPreTrainedModel):
    """Stands before one of BERT's task models, which hands `pinyin_ids` on to its encoder."""

    def __init__(self, config: ChineseBertConfig) -> None:
        super().__init__(config)
        has_pooler = self.base_model.pooler is not None
        self.bert: Any = ChineseBertModel(config, add_pooling_layer=has_pooler)
        self.post_init()  # type: ignore[no-untyped-call]

    def forward(
        self,
        input_ids: Tensor | None = None,
        pinyin_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        input_ids, pinyin_ids = self._prepare(input_ids, pinyin_ids, labels)
        shared = attention_mask, token_type_ids, position_ids, inputs_embeds
        return super().forward(input_ids, *shared, labels=labels, pinyin_ids=pinyin_ids, **kwargs)

    def _prepare(
        self, input_ids: Tensor | None, pinyin_ids: Tensor | None, labels: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        return check_ids(input_ids, pinyin_ids)


class ChineseBertForSequenceClassification(_TaskModel, bert.BertForSequenceClassification):
    """Classifies, or scores, a text or a pair."""


class ChineseBertForTokenClassification(_TaskModel, bert.BertForTokenClassification):
    """Labels each token."""


class ChineseBertForMultipleChoice(_TaskModel, bert.BertForMultipleChoice):
    """Picks one of C choices. `input_ids` is `[B, C, L]` and `pinyin_ids` is `[B, C, L, 8]`."""

    def _prepare(
        self, input_ids: Tensor | None, pinyin_ids: Tensor | None, labels: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        input_ids, pinyin_ids = check_ids(input_ids, pinyin_ids, dims=3)
        return input_ids, pinyin_ids.flatten(0, 1)


class ChineseBertForMaskedLM(_TaskModel, bert.BertForMaskedLM):
    """Predicts masked tokens. Train it with `DataCollatorForPinyinMaskedLM`."""

    _warned_of_leak = False

    def _prepare(
        self, input_ids: Tensor | None, pinyin_ids: Tensor | None, labels: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        input_ids, pinyin_ids = check_ids(input_ids, pinyin_ids)
        if (
            labels is not None
            and not self._warned_of_leak
            and _leaks(input_ids, pinyin_ids, labels)
        ):
            self._warned_of_leak = True
            warnings.warn(
                "[MASK] tokens still carry pinyin, which gives the answer away. The stock "
                "DataCollatorForLanguageModeling does that: use DataCollatorForPinyinMaskedLM.",
                stacklevel=2,
            )
        return input_ids, pinyin_ids


class ChineseBertForQuestionAnswering(_TaskModel, bert.BertForQuestionAnswering):
    """Finds the span that answers a question."""

    def forward(  # type: ignore[override]
        self,
        input_ids: Tensor | None = None,
        pinyin_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        shared = attention_mask, token_type_ids, position_ids, inputs_embeds
        return bert.BertForQuestionAnswering.forward(
            self,
            input_ids,
            *shared,
            start_positions,
            end_positions,
            pinyin_ids=pinyin_ids,
            **kwargs,
        )


def _leaks(input_ids: Tensor, pinyin_ids: Tensor, labels: Tensor) -> bool:
    """Whether a `[MASK]` has pinyin. The model knows no vocabulary, so it has to spot that id."""
    if torch.compiler.is_compiling():
        return False
    labels = labels.reshape(input_ids.shape).to(input_ids.device)
    asked = labels >= 0
    stand_ins, counts = torch.unique(input_ids[asked & (input_ids != labels)], return_counts=True)
    # A random replacement is not drawn three times and more often than the mask.
    clear = len(counts) and counts.max() >= 3
    mask_id = stand_ins[counts.argmax()] if clear else _PUBLISHED_MASK_ID
    return bool(pinyin_ids[asked & (input_ids == mask_id)].any())
