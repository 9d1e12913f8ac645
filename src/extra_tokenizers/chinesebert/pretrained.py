"""What ChineseBERT's models share: loading and saving, their tokenizer, and the glyph table."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import transformers
from torch import Tensor, nn
from transformers.utils.import_utils import is_peft_available
from transformers.utils.peft_utils import find_adapter_config_file

from extra_tokenizers.checkpoint.files import read_json
from extra_tokenizers.checkpoint.saving import is_ours
from extra_tokenizers.chinesebert import base_names, id_reading, own_code
from extra_tokenizers.chinesebert.config import (
    MODELS,
    USUAL_MASK_ID,
    ChineseBertConfig,
    as_chinesebert_config,
    loader_map,
)
from extra_tokenizers.chinesebert.id_reading import IdReading
from extra_tokenizers.chinesebert.loading import CheckedLoading, model_in
from extra_tokenizers.chinesebert.model.tensor_reader import PinyinReader
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.compat import UploadsEarlyFiles
from extra_tokenizers.pinyin.id_tables import IdTables
from extra_tokenizers.pinyin.syllables import WIDTH
from extra_tokenizers.utils.aliases import FilePath


class ChineseBertPreTrainedModel(UploadsEarlyFiles, CheckedLoading):
    """The base of all the models, and of one with your own head.

    `from_pretrained` loads ChineseBERT's weights, under any prefix such as `model.`. From plain
    BERT's it builds a model that computes what that BERT does. Any other encoder is refused.
    """

    config_class = ChineseBertConfig
    config: ChineseBertConfig
    # Otherwise `Trainer` takes **kwargs to mean that the loss allows for gradient accumulation.
    accepts_loss_kwargs = False
    _early_files = (id_reading.FILENAME,)

    def __init__(self, config: ChineseBertConfig, *inputs: Any, **kwargs: Any) -> None:
        super().__init__(as_chinesebert_config(config), *inputs, **kwargs)

    @property
    def dummy_inputs(self) -> dict[str, Tensor]:
        """A small batch that the model accepts."""
        input_ids = super().dummy_inputs["input_ids"]
        return {"input_ids": input_ids, "pinyin_ids": input_ids.new_zeros(*input_ids.shape, WIDTH)}

    # Loading and saving

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: FilePath | None, *inputs: Any, **options: Any
    ) -> Any:
        """Load a folder or a Hub repository, with transformers' usual arguments.

        The model reads pinyin as the checkpoint's tokenizer does.
        """
        name = pretrained_model_name_or_path
        if "config" in options:
            options["config"] = as_chinesebert_config(options["config"])
        is_from_auto_class = "adapter_kwargs" in options and "config" in options
        if name is not None and is_from_auto_class and is_ours(cls):
            theirs = own_code.load(MODELS[cls.__name__], name, inputs, options)
            if theirs is not None:
                return theirs

        base = None if name is None or is_from_auto_class else _base_of_adapter(name, options)
        if base is None:
            return cls._load(name, inputs, options)
        where: dict[str, Any] = {
            key: options.pop(key) for key in ("revision", "subfolder") if key in options
        }
        result = cls._load(base, inputs, options)
        where["token"] = options.get("token")
        adapter_name = options.get("adapter_name")
        model_in(result).load_adapter(str(name), adapter_name, adapter_kwargs=where)
        return result

    @classmethod
    def _load(cls, name: FilePath | None, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
        checkpoint, changes = base_names.parse(name)
        result = cls._load_weights(checkpoint, inputs, options)
        model = model_in(result)
        if checkpoint is not None:
            model._read_as_in(checkpoint, own_code.hub_options(options))
            model._change_reading(changes)
        return result

    def save_pretrained(self, save_directory: FilePath, *args: Any, **kwargs: Any) -> None:
        """Save as transformers does, and how the model reads pinyin. The weights get our names."""
        kwargs.setdefault("save_original_format", False)
        if is_ours(type(self)):  # Whatever code the source named, this class is what was trained.
            self.config.auto_map = loader_map()
        is_main_process = args[0] if args else kwargs.get("is_main_process", True)
        if is_main_process and not Path(save_directory).is_file():
            id_reading.save(self._fusing_embeddings().reading, Path(save_directory))
        super().save_pretrained(save_directory, *args, **kwargs)

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoModel") -> None:
        """As in transformers, for a subclass of your own. This package's keep their loader."""
        if not is_ours(cls):
            super().register_for_auto_class(auto_class)  # type: ignore[no-untyped-call]

    # Reading pinyin

    def set_tokenizer(self, tokenizer: ChineseBertTokenizer) -> None:
        """Read pinyin from `input_ids` as this tokenizer does, and take its mask token.

        Call it on a model that was built from a configuration, after adding tokens, or for other
        `readings`, `context` or `phrases` than the checkpoint's. The setting is saved.
        """
        reading, tables = id_reading.of_tokenizer(tokenizer)
        self._use_reading(reading, tables, keeps_own_mask=False)
        self._note_changes_in_name()

    def _read_as_in(self, checkpoint: FilePath, where: dict[str, Any]) -> None:
        """A model that cannot read still loads, since it may always be given `pinyin_ids`."""
        try:
            reading, tables = id_reading.find(checkpoint, where, self.config.vocab_size)
        except (OSError, ValueError) as error:
            self._stop_reading(str(error).rstrip("."))
        else:
            self._use_reading(reading, tables, keeps_own_mask=True)
            self._fusing_embeddings().checkpoint_reading = reading

    def _change_reading(self, changes: dict[str, Any]) -> None:
        """Make the changes that an adapter has recorded."""
        if not changes:
            return
        reading = id_reading.with_changes(self._fusing_embeddings().checkpoint_reading, changes)
        if reading is None:
            self._stop_reading("its adapter was trained with another tokenizer than its base's")
        else:
            self._use_reading(reading, id_reading.tables_for(reading, "The adapter"), False)
            self._note_changes_in_name()

    def _use_reading(self, reading: IdReading, tables: IdTables, keeps_own_mask: bool) -> None:
        for embeddings in self._all_fusing_embeddings():
            reader = PinyinReader(tables)
            device = embeddings.position_ids.device  # The weights may be offloaded.
            embeddings.reader = reader if device.type == "meta" else reader.to(device)
            embeddings.reading = reading
        mask_id = self.config.mask_token_id
        is_own_choice = mask_id is None or (keeps_own_mask and mask_id != USUAL_MASK_ID)
        if not is_own_choice and reading["mask_token_id"] is not None:
            self.config.mask_token_id = reading["mask_token_id"]

    def _stop_reading(self, reason: str) -> None:
        for embeddings in self._all_fusing_embeddings():
            embeddings.reader = None
            embeddings.reading = None
            embeddings.why_no_reader = reason

    def _note_changes_in_name(self) -> None:
        """So that an adapter of this model finds them again. See `base_names`."""
        embeddings = self._fusing_embeddings()
        if embeddings.checkpoint_reading is None or embeddings.reading is None:
            return
        changes = id_reading.changes_between(embeddings.checkpoint_reading, embeddings.reading)
        if changes or base_names.is_marked(self.name_or_path):
            checkpoint, _ = base_names.parse(str(self.name_or_path))
            self.name_or_path = base_names.marked(checkpoint, changes)
            for adapter in getattr(self, "peft_config", {}).values():
                adapter.base_model_name_or_path = self.name_or_path

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "peft_config":  # PEFT is putting an adapter on this model.
            for adapter in value.values():
                if adapter.base_model_name_or_path != self.name_or_path:
                    self._change_reading(base_names.parse(adapter.base_model_name_or_path)[1])

    # The tables of tokens and glyphs

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        """Resize the token table, and the glyph table with it. New tokens get a blank glyph.

        Then call `set_tokenizer`, if the model is to read their pinyin.
        """
        tokens = super().resize_token_embeddings(*args, **kwargs)
        table = self._fusing_embeddings().glyph_embeddings.embedding
        extra = tokens.num_embeddings - len(table.weight)
        if extra != 0:
            resized = nn.functional.pad(table.weight.detach(), (0, 0, 0, extra))
            table.weight = nn.Parameter(resized, table.weight.requires_grad)
            table.num_embeddings = tokens.num_embeddings
        reading = self._fusing_embeddings().reading
        if extra > 0 and reading and len(reading["tokens"]) < tokens.num_embeddings:
            self._stop_reading("it was resized for new tokens")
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
        return self._fusing_embeddings().glyph_embeddings.draw(tokenizer.get_vocab(), fonts, tokens)


def _base_of_adapter(name: FilePath, options: dict[str, Any]) -> str | None:
    """The base model's name, if `name` is an adapter alone. transformers could not parse ours."""
    is_whole_model = base_names.is_marked(name) or Path(name, "config.json").is_file()
    if is_whole_model or not is_peft_available():
        return None
    path = find_adapter_config_file(str(name), **own_code.hub_options(options))
    return read_json(path).get("base_model_name_or_path") if path else None
