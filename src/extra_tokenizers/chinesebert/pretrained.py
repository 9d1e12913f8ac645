"""What ChineseBERT's models share: loading other people's weights, and the glyph table."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import transformers
from torch import Tensor, nn
from transformers.models.bert.modeling_bert import BertForTokenClassification, BertPreTrainedModel

from extra_tokenizers.checkpoint.files import FilePath
from extra_tokenizers.chinesebert.config import MODELS, ChineseBertConfig
from extra_tokenizers.chinesebert.model import weights
from extra_tokenizers.chinesebert.model.embeddings import ChineseBertEmbeddings
from extra_tokenizers.pinyin.syllables import WIDTH


class _LoadAgain(Exception):
    """The weights' names have shown that `from_pretrained` needs the options in `args[0]`."""


class ChineseBertPreTrainedModel(BertPreTrainedModel):
    """The base of all the models, and of one with your own head.

    `from_pretrained` loads ChineseBERT's weights, with or without a `model.` prefix. From plain
    BERT's it builds a model that computes what that BERT does. Any other encoder is refused.
    """

    config_class = ChineseBertConfig
    config: ChineseBertConfig
    # Otherwise `Trainer` takes **kwargs to mean that the loss allows for gradient accumulation.
    accepts_loss_kwargs = False
    # The published weights hold a pooler and an MLM head, which most tasks have no use for.
    _keys_to_ignore_on_load_unexpected = ["position_ids", r"pooler\.", r"^cls\."]  # noqa: RUF012

    @property
    def dummy_inputs(self) -> dict[str, Tensor]:
        """A small batch that the model accepts."""
        input_ids = super().dummy_inputs["input_ids"]
        return {"input_ids": input_ids, "pinyin_ids": input_ids.new_zeros(*input_ids.shape, WIDTH)}

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """Load a folder or a Hub repository, with transformers' usual arguments."""
        auto_class = _auto_class_with_trusted_code(cls, kwargs)
        if auto_class:
            kwargs.pop("_from_auto", None)  # It adds this again.
            kwargs["config"] = _as_bert_config(kwargs["config"])
            return auto_class.from_pretrained(*args, **kwargs)
        try:
            return super().from_pretrained(*args, **kwargs)
        except _LoadAgain as again:
            options = again.args[0]
        if "key_mapping" in options:
            options["key_mapping"] |= kwargs.get("key_mapping") or {}
        if all(kwargs.get(key) == value for key, value in options.items()):
            raise ValueError(f"These weights do not fit {cls.__name__}, even with {options}.")
        return cls.from_pretrained(*args, **kwargs | options)

    def _adjust_missing_and_unexpected_keys(self, loading_info: Any) -> None:
        """transformers calls this once the weights are in, and before it reports on them."""
        missing = loading_info.missing_keys
        unused = loading_info.unexpected_keys
        options = self._options_for(missing, unused)
        if options:
            for keys in (missing, unused, loading_info.mismatched_keys):
                keys.clear()  # Report nothing about this attempt.
            raise _LoadAgain(options)

        source = self.config.name_or_path or "The state dict"
        loaded = self.state_dict().keys() - missing
        comparison = weights.Comparison(
            source, loaded, missing, unused, loading_info.mismatched_keys
        )
        comparison.check_shapes(_is_reported_by_transformers)
        if comparison.is_plain_bert():
            for embeddings in self._fusing_embeddings():
                embeddings.start_as_bert()
            missing -= set(filter(weights.is_fusion, missing))
            warnings.warn(
                f"{source} is plain BERT: this ChineseBERT computes what it does until it is "
                "trained, and its glyphs are blank until draw_glyphs is called.",
                stacklevel=5,
            )
        comparison.check_encoder_is_whole()
        if comparison.dropped_heads():
            warnings.warn(
                f"{source} holds a trained head that {type(self).__name__} has no place for, and "
                f"which is dropped: {comparison.dropped_heads()}.",
                stacklevel=5,
            )
        super()._adjust_missing_and_unexpected_keys(loading_info)

    def _options_for(self, missing: set[str], unused: set[str]) -> dict[str, Any]:
        """The options of `from_pretrained` under which the unused weights would find a place."""
        prefixed = (name for name in unused if name.startswith(weights.PREFIX))
        if any(map(weights.is_encoder, missing)) and any(map(weights.is_encoder, prefixed)):
            return {"key_mapping": {r"^model\.": ""}}
        if weights.TWO_LAYER_HEAD in unused and isinstance(self, BertForTokenClassification):
            return {"mlp": True}
        return {}

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        """Save as transformers does, under this model's weight names and not the source's."""
        kwargs.setdefault("save_original_format", False)
        super().save_pretrained(*args, **kwargs)

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        """Resize the token table, and the glyph table with it. New tokens get a blank glyph."""
        tokens = super().resize_token_embeddings(*args, **kwargs)
        table = self._fusing_embeddings()[0].glyph_embeddings.embedding
        extra = tokens.num_embeddings - len(table.weight)
        if extra != 0:
            resized = nn.functional.pad(table.weight.detach(), (0, 0, 0, extra))
            table.weight = nn.Parameter(resized, table.weight.requires_grad)
            table.num_embeddings = tokens.num_embeddings
        return tokens

    def draw_glyphs(
        self,
        tokenizer: transformers.PreTrainedTokenizerBase,
        fonts: FilePath | Sequence[FilePath],
        tokens: Iterable[str] | None = None,
    ) -> int:
        """Draw the glyphs of tokens that are one Han character, and return how many got one.

        It needs the `glyphs` extra. A character that a font lacks stays blank in that font.

        Args:
            fonts: One to three TrueType or OpenType files.
            tokens: The tokens to draw. The default is all whose glyph is blank, such as those
                that were added before `resize_token_embeddings`.
        """
        return self._fusing_embeddings()[0].glyph_embeddings.draw(
            tokenizer.get_vocab(), fonts, tokens
        )

    def _fusing_embeddings(self) -> list[ChineseBertEmbeddings]:
        return [module for module in self.modules() if isinstance(module, ChineseBertEmbeddings)]

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoModel") -> None:
        """Disabled, or later saves would copy this package's source in place of the loader."""


def _auto_class_with_trusted_code(model_class: type, options: dict[str, Any]) -> Any:
    """The Auto class that is calling, if the caller trusts the repository's own code for it.

    transformers prefers a registered class such as ours, even under `trust_remote_code=True`.
    """
    from_auto = "adapter_kwargs" in options  # The Auto classes always pass it.
    if not (from_auto and options.get("trust_remote_code")):
        return None
    auto_name = MODELS.get(model_class.__name__, "")
    reference = (getattr(options.get("config"), "auto_map", None) or {}).get(auto_name)
    if reference is None or f"load_{ChineseBertConfig.model_type}." in reference:
        return None
    return getattr(transformers, auto_name)


def _as_bert_config(config: ChineseBertConfig) -> transformers.BertConfig:
    """The same settings in the class that a repository's own code is written for."""
    other = copy.deepcopy(config)
    other.__class__ = transformers.BertConfig  # type: ignore[assignment]
    vars(other).pop("model_type", None)
    return other


def _is_reported_by_transformers(name: str, found: Sequence[int], wanted: Sequence[int]) -> bool:
    """A head of another shape, or a table with another number of rows, may be intended."""
    is_table = name.endswith(("embeddings.weight", "embedding.weight"))
    return not weights.is_encoder(name) or (is_table and found[1:] == wanted[1:])
