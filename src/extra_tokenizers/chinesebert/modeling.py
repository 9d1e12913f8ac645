"""ChineseBERT's models: transformers' BERT encoder, heads and losses on the fused embeddings.

`Trainer` keeps only the columns that `forward` names, so each one is spelled out. PEFT's prefix
tuning likewise looks for the cache, which transformers calls `cache` or, before, `past_key_values`.
"""

from typing import Any, TypeAlias

import torch
from torch import Tensor, nn
from transformers import Cache
from transformers.modeling_outputs import (
    BaseModelOutputWithPoolingAndCrossAttentions,
    MaskedLMOutput,
    QuestionAnsweringModelOutput,
)
from transformers.models.bert import modeling_bert as bert

from extra_tokenizers.chinesebert.config import ChineseBertConfig, as_chinesebert_config
from extra_tokenizers.chinesebert.model import mask_guard
from extra_tokenizers.chinesebert.model.batches import check_ids, in_either_order
from extra_tokenizers.chinesebert.model.embeddings import ChineseBertEmbeddings, Extras
from extra_tokenizers.chinesebert.pretrained import (
    ChineseBertPreTrainedModel as ChineseBertPreTrainedModel,
)

# sentence-transformers reads a model's outputs off these annotations, so they name BERT's classes.
EncoderOutput: TypeAlias = BaseModelOutputWithPoolingAndCrossAttentions | tuple[Tensor, ...]
MaskedOutput: TypeAlias = MaskedLMOutput | tuple[Tensor, ...]
AnswerOutput: TypeAlias = QuestionAnsweringModelOutput | tuple[Tensor, ...]


class ChineseBertModel(ChineseBertPreTrainedModel, bert.BertModel):
    """The encoder. Without `pinyin_ids`, it reads them from `input_ids` as its tokenizer would.

    They are `[B, L, 8]`, or flat as `[B, 8 * L]`. The arguments may also come in BERT's order.
    `inputs_embeds` replaces the token look-up alone: glyph and pinyin still need `input_ids`.
    If a `[MASK]` comes with pinyin, which would give it away, the batch is read again from its ids.
    """

    _no_split_modules = ["ChineseBertEmbeddings", "BertLayer"]  # noqa: RUF012

    def __init__(self, config: ChineseBertConfig, add_pooling_layer: bool = True) -> None:
        config = as_chinesebert_config(config)
        super().__init__(config, add_pooling_layer)
        self.embeddings: ChineseBertEmbeddings = ChineseBertEmbeddings(config)
        self.post_init()  # type: ignore[no-untyped-call]

    @in_either_order
    def forward(
        self,
        input_ids: Tensor | None = None,
        pinyin_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        cache: Cache | None = None,
        past_key_values: Cache | None = None,
        **kwargs: Any,
    ) -> EncoderOutput:
        self._note_prefix_tuning(cache, past_key_values)
        caches = {"cache": cache, "past_key_values": past_key_values}
        kwargs |= {name: value for name, value in caches.items() if value is not None}
        input_ids, pinyin_ids = check_ids(input_ids, pinyin_ids)
        if pinyin_ids is None and self.config.is_decoder:
            raise ValueError(
                "A decoder needs pinyin_ids: read in context, they would show it the later tokens."
            )
        if pinyin_ids is not None:
            pinyin_ids = mask_guard.without_leak(
                self.config, self.embeddings, input_ids, pinyin_ids, attention_mask
            )
        extras: Any = Extras(pinyin_ids, token_type_ids, inputs_embeds, attention_mask)
        output: EncoderOutput = super().forward(
            input_ids, attention_mask, extras, position_ids, **kwargs
        )
        return output

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        if self.pooler is None:  # The authors' models all have one, whether they use it or not.
            for name in ("weight", "bias"):
                state_dict.pop(f"{prefix}pooler.dense.{name}", None)
        super()._load_from_state_dict(state_dict, prefix, *args)


class _TaskModel(ChineseBertPreTrainedModel):
    """A mixin for one of BERT's task models, which passes `pinyin_ids` on to the encoder."""

    def __init__(self, config: ChineseBertConfig) -> None:
        config = as_chinesebert_config(config)
        # The first model to be built takes this key out of the configuration, and that is BERT's.
        checkpointing = getattr(config, "gradient_checkpointing", False)
        super().__init__(config)
        if checkpointing:
            config.gradient_checkpointing = True
        has_pooler = self.base_model.pooler is not None
        self.bert: Any = ChineseBertModel(config, add_pooling_layer=has_pooler)
        self.post_init()  # type: ignore[no-untyped-call]

    @in_either_order
    def forward(
        self,
        input_ids: Tensor | None = None,
        pinyin_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        cache: Cache | None = None,
        past_key_values: Cache | None = None,
        **kwargs: Any,
    ) -> MaskedOutput:
        self._note_prefix_tuning(cache, past_key_values)
        input_ids, pinyin_ids = self._prepare(input_ids, pinyin_ids, labels)
        labels = None if labels is None else self._prepare_labels(labels)
        shared = attention_mask, token_type_ids, position_ids, inputs_embeds
        total = kwargs.pop("num_items_in_batch", None)
        kwargs |= {"pinyin_ids": pinyin_ids, "cache": cache, "past_key_values": past_key_values}
        output: MaskedOutput = super().forward(input_ids, *shared, labels=labels, **kwargs)
        if total is None or labels is None:
            return output
        return _share_loss(output, labels, total)

    def _prepare(
        self,
        input_ids: Tensor | None,
        pinyin_ids: Tensor | None,
        labels: Tensor | None,
    ) -> tuple[Tensor, Tensor | None]:
        return check_ids(input_ids, pinyin_ids)

    def _prepare_labels(self, labels: Tensor) -> Tensor:
        return labels


class _TokenTaskModel(_TaskModel):
    """A task with a label for each token. Its loss needs `Trainer`'s count of the labels."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)  # type: ignore[no-untyped-call]
        if "accepts_loss_kwargs" not in vars(cls):  # Another `forward` may have another loss.
            cls.accepts_loss_kwargs = cls.forward is _TaskModel.forward


class TwoLayerHead(nn.Module):
    """The tagging head of the authors' NER recipes."""

    def __init__(self, config: ChineseBertConfig) -> None:
        super().__init__()
        self.dense_layer = nn.Linear(config.hidden_size, config.hidden_size)
        self.dense_to_labels_layer = nn.Linear(config.hidden_size, config.num_labels)  # type: ignore[arg-type]

    def forward(self, states: Tensor) -> Tensor:
        logits: Tensor = self.dense_to_labels_layer(self.dense_layer(states).tanh())
        return logits


class ChineseBertForSequenceClassification(_TaskModel, bert.BertForSequenceClassification):
    """Classifies, or scores, a text or a pair. Labels with a 0 or 1 a class are multi-label."""

    def _prepare_labels(self, labels: Tensor) -> Tensor:
        """Make multi-hot labels floats. BERT takes integer labels for single-label ones."""
        has_several_targets = labels.shape[1:] == (self.num_labels,) and self.num_labels != 1
        return labels.float() if has_several_targets and not labels.is_floating_point() else labels


class ChineseBertForTokenClassification(_TokenTaskModel, bert.BertForTokenClassification):
    """Labels each token. `mlp=True` gives the authors' two-layer head, and is saved."""

    def __init__(self, config: ChineseBertConfig, mlp: bool | None = None) -> None:
        config = as_chinesebert_config(config)
        if mlp is not None:
            config.mlp = mlp
        super().__init__(config)
        if config.mlp:
            self.classifier: Any = TwoLayerHead(config)
            self.post_init()  # type: ignore[no-untyped-call]


class ChineseBertForMultipleChoice(_TaskModel, bert.BertForMultipleChoice):
    """Picks one of C choices. `input_ids` is `[B, C, L]` and `pinyin_ids` is `[B, C, L, 8]`."""

    @property
    def dummy_inputs(self) -> dict[str, Tensor]:
        """A small batch, as the choices of one question."""
        return {name: ids[None] for name, ids in super().dummy_inputs.items()}

    def _prepare(
        self,
        input_ids: Tensor | None,
        pinyin_ids: Tensor | None,
        labels: Tensor | None,
    ) -> tuple[Tensor, Tensor | None]:
        input_ids, pinyin_ids = check_ids(input_ids, pinyin_ids, dims=3)
        return input_ids, None if pinyin_ids is None else pinyin_ids.flatten(0, 1)


class ChineseBertForMaskedLM(_TokenTaskModel, bert.BertForMaskedLM):
    """Predicts masked tokens. `DataCollatorForPinyinMaskedLM` masks as the authors did.

    The stock collator works too, since the encoder keeps out the pinyin that it leaves under each
    `[MASK]`. A model that does not know its tokenizer's mask asks for `set_tokenizer`.
    """

    def _prepare(
        self,
        input_ids: Tensor | None,
        pinyin_ids: Tensor | None,
        labels: Tensor | None,
    ) -> tuple[Tensor, Tensor | None]:
        input_ids, pinyin_ids = check_ids(input_ids, pinyin_ids)
        if pinyin_ids is None:
            return input_ids, None
        return input_ids, mask_guard.without_answers(
            self.config, self.bert.embeddings, input_ids, pinyin_ids, labels
        )


class ChineseBertForQuestionAnswering(_TaskModel, bert.BertForQuestionAnswering):
    """Finds the span that answers a question."""

    @in_either_order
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
        cache: Cache | None = None,
        past_key_values: Cache | None = None,
        **kwargs: Any,
    ) -> AnswerOutput:
        self._note_prefix_tuning(cache, past_key_values)
        shared = attention_mask, token_type_ids, position_ids, inputs_embeds
        output: AnswerOutput = bert.BertForQuestionAnswering.forward(
            self,
            input_ids,
            *shared,
            start_positions,
            end_positions,
            pinyin_ids=pinyin_ids,
            cache=cache,
            past_key_values=past_key_values,
            **kwargs,
        )
        return output


def _share_loss(output: MaskedOutput, labels: Tensor, total: Tensor | int) -> MaskedOutput:
    """Weigh a batch's mean loss by its share of the labels over which gradients accumulate."""
    count = labels.ne(-100).sum().to(output[0].device)
    loss = torch.where(count > 0, output[0] * count / torch.as_tensor(total).to(count), 0)
    if isinstance(output, tuple):
        return loss, *output[1:]
    output["loss"] = loss
    return output
