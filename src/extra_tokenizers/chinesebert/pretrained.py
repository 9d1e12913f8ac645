"""What ChineseBERT's models share: loading and saving, their tokenizer, and the glyph table."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import transformers
from torch import Tensor, nn
from transformers.utils.import_utils import is_peft_available

from extra_tokenizers import compat
from extra_tokenizers.checkpoint.hub_options import hub_options
from extra_tokenizers.checkpoint.saving import is_ours
from extra_tokenizers.chinesebert import reading as reading_file
from extra_tokenizers.chinesebert.config import (
    ChineseBertConfig,
    as_chinesebert_config,
    loader_map,
)
from extra_tokenizers.chinesebert.model import adapter_names, reading_source, remote_code
from extra_tokenizers.chinesebert.model.adapters import TakesAdapters, base_of_adapter
from extra_tokenizers.chinesebert.reading import Origin
from extra_tokenizers.chinesebert.tasks import MODELS
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.compat import UploadsEarlyFiles
from extra_tokenizers.pinyin.syllables import WIDTH
from extra_tokenizers.utils.aliases import FilePath, Options


class ChineseBertPreTrainedModel(UploadsEarlyFiles, TakesAdapters):
    """The base of all the models, and of one with your own head.

    `from_pretrained` loads ChineseBERT's weights, under any prefix such as `model.`. From plain
    BERT's it builds a model that computes what that BERT does. Any other encoder is refused.
    """

    config_class = ChineseBertConfig
    # Otherwise `Trainer` takes **kwargs to mean that the loss allows for gradient accumulation.
    accepts_loss_kwargs = False
    _early_files = (reading_file.FILENAME,)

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

        The model reads pinyin as `set_tokenizer` had it do, or else as the checkpoint's
        `ChineseBertTokenizer` does.
        """
        name = pretrained_model_name_or_path
        if "config" in options:
            options["config"] = as_chinesebert_config(options["config"])
        is_from_auto_class = compat.ADAPTER_OPTIONS in options and "config" in options
        if name is not None and is_from_auto_class and is_ours(cls):
            theirs = remote_code.load(MODELS[cls.__name__], name, inputs, options)
            if theirs is not None:
                return theirs
        options.pop(remote_code.CODE_REVISION, None)
        if name is not None and not is_from_auto_class:
            name = _base_if_adapter(name, options)

        checkpoint, changes = adapter_names.parse(name)
        where = hub_options(options)

        def finish(model: Self) -> None:
            if checkpoint is not None:
                model._read_as_in(checkpoint, where)
                model._make_changes(changes)

        return cls._load_and_finish(checkpoint, inputs, options, finish)

    def save_pretrained(self, save_directory: FilePath, *args: Any, **kwargs: Any) -> None:
        """Save as transformers does, and how the model reads pinyin. The weights get our names."""
        kwargs.setdefault("save_original_format", False)
        if is_ours(type(self)):  # Whatever code the source named, this class is what was trained.
            self.config.auto_map = loader_map()
        is_main_process = args[0] if args else kwargs.get("is_main_process", True)
        saves_only_adapter = getattr(self, compat.HAS_ADAPTER, False)
        if is_main_process and not saves_only_adapter and not Path(save_directory).is_file():
            reading_file.write(self._reading_to_save(), Path(save_directory))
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
        `readings`, `context` or `phrases` than the checkpoint's. The choice is saved with the model
        and its adapters, and wins over any tokenizer in the same folder.
        """
        reading = reading_source.reading_of(tokenizer)
        self._use_reading(reading, reading_source.tables_by(tokenizer, reading), Origin.CHOSEN)
        self._note_changes()

    # The tables of tokens and glyphs

    def resize_token_embeddings(
        self, new_num_tokens: int | None = None, *args: Any, **kwargs: Any
    ) -> nn.Embedding:
        """Resize the token table, and the glyph table with it. New tokens get a blank glyph.

        Then call `set_tokenizer`, since the model no longer knows what its ids stand for.
        """
        embeddings = self._fusing_embeddings()
        glyphs = embeddings.glyph_embeddings.embedding
        old_rows = len(glyphs.weight)
        tokens = super().resize_token_embeddings(new_num_tokens, *args, **kwargs)
        new_rows = tokens.num_embeddings
        if new_rows != old_rows:
            resized = nn.functional.pad(glyphs.weight.detach(), (0, 0, 0, new_rows - old_rows))
            glyphs.weight = nn.Parameter(resized, glyphs.weight.requires_grad)
            glyphs.num_embeddings = new_rows
            embeddings.was_resized = True
        reading = embeddings.reading
        if reading and new_num_tokens not in (None, old_rows, len(reading["tokens"])):
            self._stop_reading("it was resized for another vocabulary")
        self._note_changes()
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
        embeddings = self._fusing_embeddings()
        count = embeddings.glyph_embeddings.draw(tokenizer.get_vocab(), fonts, tokens)
        embeddings.has_drawn_glyphs |= count > 0
        self._note_changes()
        return count


def _base_if_adapter(name: FilePath, options: Options) -> FilePath:
    """If `name` is an adapter alone, return its base, and add the adapter to the options.

    An Auto class does the same. transformers would too, but could not parse a marked base name.
    """
    where = hub_options(options)
    config = Path(name, where.get("subfolder") or "", "config.json")
    if adapter_names.is_marked(name) or config.is_file() or not is_peft_available():
        return name
    base = base_of_adapter(name, where)
    if base is None:
        return name
    # A revision or a subfolder is the adapter's. The other options are for both.
    of_adapter = {key: options.pop(key) for key in ("revision", "subfolder") if key in options}
    given = options.get(compat.ADAPTER_OPTIONS) or {}
    options[compat.ADAPTER_OPTIONS] = of_adapter | given | {compat.ADAPTER_PATH: str(name)}
    return base
