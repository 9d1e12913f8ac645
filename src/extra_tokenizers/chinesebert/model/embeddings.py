"""The one part in which ChineseBERT differs from BERT: token, pinyin and glyph are fused."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers.models.bert.modeling_bert import BertEmbeddings

from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.chinesebert.model.batches import check_ids, in_either_order
from extra_tokenizers.chinesebert.model.glyphs import GLYPH_SIZE, draw
from extra_tokenizers.chinesebert.model.reading_source import tables_for
from extra_tokenizers.chinesebert.model.tensor_reader import PinyinReader
from extra_tokenizers.chinesebert.reading import Origin, Reading
from extra_tokenizers.pinyin.han import han_char
from extra_tokenizers.pinyin.syllables import ALPHABET
from extra_tokenizers.utils.aliases import FilePath

_SYMBOL_SIZE = 128


class Extras(NamedTuple):
    """The inputs that BERT's `forward` has no argument for, passed in as `token_type_ids`.

    That goes straight to the embeddings, so they run once, through their hooks. FSDP and
    offloading provide a module's weights only during such a call.
    """

    pinyin_ids: Tensor | None
    token_type_ids: Tensor | None
    inputs_embeds: Tensor | None
    attention_mask: Tensor | None


class PinyinEmbeddings(nn.Module):
    """Embeds a token's eight symbols, convolves along them, and takes the maximum."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(ALPHABET), _SYMBOL_SIZE)
        self.conv = nn.Conv1d(_SYMBOL_SIZE, hidden_size, kernel_size=2)

    def forward(self, pinyin_ids: Tensor) -> Tensor:
        symbols = self.embedding(pinyin_ids.flatten(0, -2)).transpose(1, 2)
        pooled: Tensor = self.conv(symbols).max(dim=-1).values
        return pooled.view(*pinyin_ids.shape[:-1], pooled.shape[-1])


class GlyphEmbeddings(nn.Module):
    """Each token's bitmaps. They are among the weights, so no font files are needed."""

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, GLYPH_SIZE)

    def forward(self, input_ids: Tensor) -> Tensor:
        glyphs: Tensor = self.embedding(input_ids)
        return glyphs

    @torch.no_grad()
    def draw(
        self,
        vocab: dict[str, int],
        fonts: FilePath | Sequence[FilePath],
        tokens: Iterable[str] | None = None,
    ) -> int:
        """See `ChineseBertPreTrainedModel.draw_glyphs`."""
        table = self.embedding.weight
        size = max(vocab.values()) + 1
        if size > len(table):
            raise ValueError(
                f"The tokenizer has {size} tokens, but the model has {len(table)}. Call "
                "model.resize_token_embeddings(len(tokenizer)) first."
            )
        if tokens is None:
            inked = table.any(dim=1).tolist()
            tokens = [token for token, index in vocab.items() if not inked[index]]
        tokens = [tokens] if isinstance(tokens, str) else list(tokens)
        unknown = [token for token in tokens if token not in vocab]
        if unknown:
            raise ValueError(f"{unknown[0]!r} is not a token of this tokenizer.")
        chars = {vocab[token]: char for token in tokens if (char := han_char(token))}
        fonts = [fonts] if isinstance(fonts, str | os.PathLike) else fonts
        bitmaps = torch.from_numpy(draw([*chars.values()], fonts)).flatten(1).to(table)
        drawn = bitmaps.any(dim=1)
        table[torch.tensor([*chars], dtype=torch.long, device=table.device)[drawn]] = bitmaps[drawn]
        return int(drawn.sum())


class ChineseBertEmbeddings(BertEmbeddings):
    """Fuses token, pinyin and glyph, then adds positions and token types as BERT does."""

    reading: Reading | None = None
    """The settings from which `reader` was built. If they are outdated, there is no reader."""
    reading_origin: str = Origin.INHERITED.value
    why_no_reader = "it was not loaded from a checkpoint"

    # How the model differs from its checkpoint, which an adapter has to record.
    checkpoint_reading: Reading | None = None
    was_resized = False
    has_drawn_glyphs = False
    lacks_adapter_tables = False
    """Whether the model's name says that its tables come with an adapter that is not loaded yet."""

    def __init__(self, config: ChineseBertConfig) -> None:
        super().__init__(config)  # type: ignore[no-untyped-call]
        self.pinyin_embeddings = PinyinEmbeddings(config.hidden_size)
        self.glyph_embeddings = GlyphEmbeddings(config.vocab_size)
        self.glyph_map = nn.Linear(GLYPH_SIZE, config.hidden_size)
        self.map_fc = nn.Linear(3 * config.hidden_size, config.hidden_size)
        self.reader: PinyinReader | None = None

    @in_either_order
    def forward(  # type: ignore[override]
        self,
        input_ids: Tensor | None = None,
        pinyin_ids: Tensor | None = None,
        token_type_ids: Tensor | Extras | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> Tensor:
        """Return the finished embeddings `[B, L, H]`. The arguments are in the authors' order.

        `inputs_embeds` with no ids at all is taken as fused already.
        """
        if self.lacks_adapter_tables:
            raise ValueError(
                "This model's name says that its table of tokens or glyphs was changed, but no "
                "adapter has brought that table. Load the adapter, and not its base alone."
            )
        attention_mask = None
        if isinstance(token_type_ids, Extras):
            pinyin_ids, token_type_ids, inputs_embeds, attention_mask = token_type_ids
        if not (input_ids is None and pinyin_ids is None and inputs_embeds is not None):
            input_ids, pinyin_ids = check_ids(input_ids, pinyin_ids)
            if pinyin_ids is None:
                pinyin_ids = self.checked_reader()(input_ids, attention_mask)
            inputs_embeds = self.fuse(input_ids, pinyin_ids, inputs_embeds)
        return super().forward(None, token_type_ids, position_ids, inputs_embeds, **kwargs)  # type: ignore[arg-type]

    def checked_reader(self) -> PinyinReader:
        """Return the module that reads pinyin from ids, or raise. No vocabulary is guessed."""
        if self.reader is None:
            raise ValueError(
                "ChineseBERT got no pinyin_ids, and cannot read them from input_ids without "
                f"knowing its vocabulary: {self.why_no_reader}. Call "
                "model.set_tokenizer(tokenizer) once."
            )
        return self.reader

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        state_dict.pop(f"{prefix}position_ids", None)  # transformers 3 and 4 saved this buffer.
        super()._load_from_state_dict(state_dict, prefix, *args)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        if not hasattr(self, "reader"):  # A pickle of 0.5.0 or earlier.
            self.reader = None
            self.why_no_reader = "an earlier release has pickled it"
        elif self.reading and not isinstance(self.reader, PinyinReader):  # 0.6.0's other tables.
            self.reader = PinyinReader(tables_for(self.reading, "The pickled model"))
            if self.reading != self.checkpoint_reading:
                self.reading_origin = Origin.CHOSEN.value

    def fuse(self, input_ids: Tensor, pinyin_ids: Tensor, token_embeds: Tensor | None) -> Tensor:
        """Make one vector for each token. `token_embeds` replaces the token look-up."""
        parts = [
            self.word_embeddings(input_ids) if token_embeds is None else token_embeds,
            self.pinyin_embeddings(pinyin_ids),
            self.glyph_map(self.glyph_embeddings(input_ids)),
        ]
        fused: Tensor = self.map_fc(torch.cat(parts, dim=-1))
        return fused

    @torch.no_grad()
    def start_as_bert(self) -> None:
        """Make `fuse` return the token's embedding unchanged, with blank glyphs.

        The other two branches are shut out by zeros in `map_fc`, but must not be zero themselves,
        or no gradient would reach them. They start at about the size of BERT's embeddings.

        The values are the same every time, since an adapter is saved without them. NumPy promises
        never to change what `RandomState` draws.
        """
        self.map_fc.weight.copy_(torch.eye(*self.map_fc.weight.shape))
        nn.init.zeros_(self.map_fc.bias)
        nn.init.zeros_(self.pinyin_embeddings.conv.bias)  # type: ignore[arg-type]
        nn.init.zeros_(self.glyph_embeddings.embedding.weight)
        random = np.random.RandomState(0)
        for weight, deviation in (
            (self.pinyin_embeddings.embedding.weight, 1),
            (self.pinyin_embeddings.conv.weight, 0.005),
            (self.glyph_map.weight, 0.003),
            (self.glyph_map.bias, 0.003),
        ):
            weight.copy_(torch.from_numpy(random.normal(0, deviation, weight.shape)))
