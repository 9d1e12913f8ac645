"""`from_pretrained` for the models: other people's weights load right, or are refused."""

import copy
import re
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Self, TypeAlias

import torch
import transformers
from transformers import PreTrainedModel
from transformers.models.bert.modeling_bert import BertForTokenClassification, BertPreTrainedModel

from extra_tokenizers.checkpoint.saving import is_ours
from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.chinesebert.model import adapter_names, custom_heads, weights
from extra_tokenizers.chinesebert.model.embeddings import ChineseBertEmbeddings
from extra_tokenizers.utils.aliases import FilePath, Options

Loaded: TypeAlias = PreTrainedModel | tuple[PreTrainedModel, dict[str, object]]
"""A model, and with `output_loading_info` also the report on its weights."""

_last_step: ContextVar[Callable[[Any], None] | None] = ContextVar("last_step", default=None)
"""What the running `from_pretrained` has left to do to its model once the weights are in."""


class _LoadAgain(Exception):
    """The weights' names have shown that `from_pretrained` needs the options in `args[0]`."""


class CheckedLoading(BertPreTrainedModel):
    """Checks what transformers has loaded, and completes it."""

    config: ChineseBertConfig
    # The published weights hold a pooler and an MLM head, which most tasks have no use for.
    _keys_to_ignore_on_load_unexpected = ["position_ids", r"pooler\.", r"^cls\."]  # noqa: RUF012

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if is_ours(cls) and "num_classes" in kwargs:
            raise TypeError("num_classes is PaddleNLP's name. Pass num_labels, as for BERT.")
        model = super().__new__(cls)
        if torch.get_default_device().type == "meta":  # As in `from_pretrained`, which needs them.
            vars(model)["_init_arguments"] = args[1:], kwargs
        return model

    def init_weights(self) -> None:
        """Also run `post_init`, since code for transformers 4 calls this method in its place."""
        if hasattr(self, "all_tied_weights_keys"):
            super().init_weights()  # type: ignore[no-untyped-call]
        else:
            self.post_init()  # type: ignore[no-untyped-call]

    @classmethod
    def _load_and_finish(
        cls,
        name: FilePath | None,
        inputs: tuple[object, ...],
        options: Options,
        last_step: Callable[[Self], None],
    ) -> Loaded:
        """Load the weights, and then run `last_step` on the model.

        transformers may load an adapter before it returns. That needs the finished model, so
        `load_adapter` calls `_finish_loading` first.
        """
        before = _last_step.set(last_step)
        try:
            result = cls._load_weights(name, inputs, options)
            model_in(result)._finish_loading()
        finally:
            _last_step.reset(before)
        return result

    def _finish_loading(self) -> None:
        last_step = _last_step.get()
        if last_step is not None:
            _last_step.set(None)
            last_step(self)

    @classmethod
    def _load_weights(
        cls, name: FilePath | None, inputs: tuple[object, ...], options: Options
    ) -> Loaded:
        """Run transformers' own loading, and again if the weights' names call for other options."""
        try:
            result: Loaded = super().from_pretrained(name, *inputs, **options)
        except _LoadAgain as again:
            more = again.args[0]
        else:
            _check_guards_have_run(model_in(result))
            return result
        if "key_mapping" in more:
            more["key_mapping"] |= options.get("key_mapping") or {}
        if all(options.get(key) == value for key, value in more.items()):
            raise ValueError(f"These weights do not fit {cls.__name__}, even with {[*more]} set.")
        return cls._load_weights(name, inputs, options | more)

    def _adjust_missing_and_unexpected_keys(self, loading_info: Any) -> None:
        """Check the weights. transformers calls this once they are in, before its own report."""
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
            for embeddings in self._all_fusing_embeddings():
                embeddings.start_as_bert()
            if self.name_or_path:
                self.name_or_path = adapter_names.marked(self.name_or_path)
            missing -= set(filter(weights.is_fusion, missing))
            warnings.warn(
                f"{source} is plain BERT: this ChineseBERT computes what it does until it is "
                "trained, and its glyphs are blank until draw_glyphs is called.",
                stacklevel=7,
            )
        comparison.check_encoder_is_whole(
            " If only their names differ, pass key_mapping={pattern: replacement}."
        )
        if comparison.dropped_heads():
            warnings.warn(
                f"{source} holds a trained head that {type(self).__name__} has no place for, and "
                f"which is dropped: {comparison.dropped_heads()}.",
                stacklevel=7,
            )
        self._initialize_custom_head(missing)
        super()._adjust_missing_and_unexpected_keys(loading_info)
        self._weights_are_checked = True

    def _options_for(self, missing: set[str], unused: set[str]) -> Options:
        """Find options of `from_pretrained` under which the unused weights would find a place."""
        usual_names = weights.without_prefix(unused)
        if usual_names and any(map(weights.is_encoder, missing)):
            return {"key_mapping": {f"^{re.escape(old)}$": new for old, new in usual_names.items()}}
        if weights.TWO_LAYER_HEAD in unused and isinstance(self, BertForTokenClassification):
            return {"mlp": True}
        return {}

    def _initialize_custom_head(self, missing: set[str]) -> None:
        arguments = vars(self).pop("_init_arguments", None)
        if arguments and not is_ours(type(self)):
            args, kwargs = arguments
            config = copy.deepcopy(self.config)
            custom_heads.initialize(self, missing, lambda: type(self)(config, *args, **kwargs))

    def _all_fusing_embeddings(self) -> list[ChineseBertEmbeddings]:
        return [module for module in self.modules() if isinstance(module, ChineseBertEmbeddings)]

    def _fusing_embeddings(self) -> ChineseBertEmbeddings:
        """Return the encoder's embeddings. If there are several encoders, take the first."""
        return next(each for each in self.modules() if isinstance(each, ChineseBertEmbeddings))


def model_in(result: Loaded) -> CheckedLoading:
    model = result[0] if isinstance(result, tuple) else result
    assert isinstance(model, CheckedLoading)
    return model


def _check_guards_have_run(model: CheckedLoading) -> None:
    if not vars(model).pop("_weights_are_checked", False):
        raise RuntimeError(
            f"transformers {transformers.__version__} loaded the weights without calling "
            "_adjust_missing_and_unexpected_keys, so extra-tokenizers could not check them, and "
            "some may be random. Upgrade extra-tokenizers, or install an earlier transformers."
        )


def _is_reported_by_transformers(name: str, found: Sequence[int], wanted: Sequence[int]) -> bool:
    """Whether a wrong shape may be intended, and so is left for transformers to report.

    That holds for a head, and for an embedding table with another number of rows.
    """
    is_table = name.endswith(("embeddings.weight", "embedding.weight"))
    return not weights.is_encoder(name) or (is_table and found[1:] == wanted[1:])
