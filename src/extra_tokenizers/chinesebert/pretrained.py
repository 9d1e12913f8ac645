"""What ChineseBERT's models share: loading other people's weights, and the glyph table."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import transformers
from torch import Tensor, nn
from transformers.models.bert.modeling_bert import BertForTokenClassification, BertPreTrainedModel
from transformers.utils.import_utils import is_peft_available
from transformers.utils.peft_utils import find_adapter_config_file

from extra_tokenizers.checkpoint.files import FilePath, read_json
from extra_tokenizers.checkpoint.saving import is_ours
from extra_tokenizers.chinesebert import own_code
from extra_tokenizers.chinesebert.config import (
    FROM_BERT,
    MODELS,
    ChineseBertConfig,
    as_chinesebert_config,
    loader_map,
)
from extra_tokenizers.chinesebert.model import weights
from extra_tokenizers.chinesebert.model.embeddings import ChineseBertEmbeddings
from extra_tokenizers.pinyin.syllables import WIDTH


class _LoadAgain(Exception):
    """The weights' names have shown that `from_pretrained` needs the options in `args[0]`."""


class ChineseBertPreTrainedModel(BertPreTrainedModel):
    """The base of all the models, and of one with your own head.

    `from_pretrained` loads ChineseBERT's weights, under any prefix such as `model.`. From plain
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

    def __init__(self, config: ChineseBertConfig, *inputs: Any, **kwargs: Any) -> None:
        super().__init__(as_chinesebert_config(config), *inputs, **kwargs)

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: FilePath | None, *inputs: Any, **options: Any
    ) -> Any:
        """Load a folder or a Hub repository, with transformers' usual arguments."""
        name = pretrained_model_name_or_path
        if isinstance(name, str):
            name = name.removeprefix(FROM_BERT)
        if "config" in options:
            options["config"] = as_chinesebert_config(options["config"])
        is_from_auto_class = "adapter_kwargs" in options and "config" in options
        if name is not None and is_from_auto_class and is_ours(cls):
            theirs = own_code.load(MODELS[cls.__name__], name, inputs, options)
            if theirs is not None:
                return theirs

        base = None if name is None or is_from_auto_class else _bert_under_adapter(name, options)
        if base is None:
            return cls._load_weights(name, inputs, options)
        where = {key: options.pop(key) for key in ("revision", "subfolder") if key in options}
        result = cls._load_weights(base, inputs, options)
        _model_in(result).load_adapter(
            str(name), adapter_kwargs=where | {"token": options.get("token")}
        )
        return result

    @classmethod
    def _load_weights(
        cls, name: FilePath | None, inputs: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        """transformers' own loading, tried again if the weights' names call for other options."""
        try:
            result = super().from_pretrained(name, *inputs, **options)
        except _LoadAgain as again:
            more = again.args[0]
        else:
            _check_guards_have_run(_model_in(result))
            return result
        if "key_mapping" in more:
            more["key_mapping"] |= options.get("key_mapping") or {}
        if all(options.get(key) == value for key, value in more.items()):
            raise ValueError(f"These weights do not fit {cls.__name__}, even with {[*more]} set.")
        return cls._load_weights(name, inputs, options | more)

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
            if self.name_or_path:
                self.name_or_path = f"{FROM_BERT}{self.name_or_path}"
            missing -= set(filter(weights.is_fusion, missing))
            warnings.warn(
                f"{source} is plain BERT: this ChineseBERT computes what it does until it is "
                "trained, and its glyphs are blank until draw_glyphs is called.",
                stacklevel=6,
            )
        comparison.check_encoder_is_whole(
            " If only their names differ, pass key_mapping={pattern: replacement}."
        )
        if comparison.dropped_heads():
            warnings.warn(
                f"{source} holds a trained head that {type(self).__name__} has no place for, and "
                f"which is dropped: {comparison.dropped_heads()}.",
                stacklevel=6,
            )
        super()._adjust_missing_and_unexpected_keys(loading_info)
        self._weights_are_checked = True

    def _options_for(self, missing: set[str], unused: set[str]) -> dict[str, Any]:
        """The options of `from_pretrained` under which the unused weights would find a place."""
        usual_names = weights.without_prefix(unused)
        if usual_names and any(map(weights.is_encoder, missing)):
            return {"key_mapping": {f"^{re.escape(old)}$": new for old, new in usual_names.items()}}
        if weights.TWO_LAYER_HEAD in unused and isinstance(self, BertForTokenClassification):
            return {"mlp": True}
        return {}

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        """Save as transformers does, under this model's weight names and not the source's."""
        kwargs.setdefault("save_original_format", False)
        if is_ours(type(self)):  # Whatever code the source named, this class is what was trained.
            self.config.auto_map = loader_map()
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
        """As in transformers, for a subclass of your own. This package's keep their loader."""
        if not is_ours(cls):
            super().register_for_auto_class(auto_class)  # type: ignore[no-untyped-call]


def _model_in(result: Any) -> Any:
    return result[0] if isinstance(result, tuple) else result  # With `output_loading_info`.


def _check_guards_have_run(model: ChineseBertPreTrainedModel) -> None:
    if not vars(model).pop("_weights_are_checked", False):
        raise RuntimeError(
            f"transformers {transformers.__version__} loaded the weights without calling "
            "_adjust_missing_and_unexpected_keys, so extra-tokenizers could not check them, and "
            "some may be random. Upgrade extra-tokenizers, or install an earlier transformers."
        )


def _bert_under_adapter(name: FilePath, options: dict[str, Any]) -> str | None:
    """The plain BERT, if `name` is an adapter of a ChineseBERT that was started from one."""
    if not is_peft_available():
        return None
    where = {key: options[key] for key in own_code.HUB_OPTIONS if key in options}
    path = find_adapter_config_file(str(name), **where)
    base = str(read_json(path).get("base_model_name_or_path")) if path else ""
    return base.removeprefix(FROM_BERT) if base.startswith(FROM_BERT) else None


def _is_reported_by_transformers(name: str, found: Sequence[int], wanted: Sequence[int]) -> bool:
    """A head of another shape, or a table with another number of rows, may be intended."""
    is_table = name.endswith(("embeddings.weight", "embedding.weight"))
    return not weights.is_encoder(name) or (is_table and found[1:] == wanted[1:])
