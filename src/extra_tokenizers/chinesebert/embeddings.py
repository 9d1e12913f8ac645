"""The one part in which ChineseBERT differs from BERT: token, pinyin and glyph are fused."""

import torch
from torch import Tensor, nn
from transformers.models.bert.modeling_bert import BertEmbeddings

from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.pinyin.spelling import ALPHABET, WIDTH

_SYMBOL_SIZE = 128
_GLYPH_SIZE = 3 * 24 * 24  # Three fonts.
_ADVICE = (
    "Build the batch with ChineseBertTokenizer, as in "
    "`model(**tokenizer(texts, padding=True, return_tensors='pt'))`, or collate its output with "
    "DataCollatorWithExtraFields."
)


class PinyinEmbeddings(nn.Module):
    """Embeds a token's eight symbols, convolves along them, and takes the maximum."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(ALPHABET), _SYMBOL_SIZE)
        self.conv = nn.Conv1d(_SYMBOL_SIZE, hidden_size, kernel_size=2)

    def forward(self, pinyin_ids: Tensor) -> Tensor:
        symbols = self.embedding(pinyin_ids.flatten(0, -2)).transpose(1, 2)
        pooled: Tensor = self.conv(symbols).max(dim=-1).values
        return pooled.view(*pinyin_ids.shape[:-1], self.conv.out_channels)


class GlyphEmbeddings(nn.Module):
    """Each token's bitmaps. They are among the weights, so no font files are needed."""

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, _GLYPH_SIZE)

    def forward(self, input_ids: Tensor) -> Tensor:
        glyphs: Tensor = self.embedding(input_ids)
        return glyphs


class ChineseBertEmbeddings(BertEmbeddings):
    """BERT's embeddings, plus `fuse`, whose result they take as `inputs_embeds`."""

    def __init__(self, config: ChineseBertConfig) -> None:
        super().__init__(config)  # type: ignore[no-untyped-call]
        self.pinyin_embeddings = PinyinEmbeddings(config.hidden_size)
        self.glyph_embeddings = GlyphEmbeddings(config.vocab_size)
        self.glyph_map = nn.Linear(_GLYPH_SIZE, config.hidden_size)
        self.map_fc = nn.Linear(3 * config.hidden_size, config.hidden_size)

    def fuse(self, input_ids: Tensor, pinyin_ids: Tensor, token_embeds: Tensor | None) -> Tensor:
        parts = [
            self.word_embeddings(input_ids) if token_embeds is None else token_embeds,
            self.pinyin_embeddings(pinyin_ids),
            self.glyph_map(self.glyph_embeddings(input_ids)),
        ]
        fused: Tensor = self.map_fc(torch.cat(parts, dim=-1))
        return fused


def check_ids(
    input_ids: Tensor | None, pinyin_ids: Tensor | None, dims: int = 2
) -> tuple[Tensor, Tensor]:
    """Both as int64, with flat `pinyin_ids` folded to eight a token."""
    ids, pinyin = _as_ids("input_ids", input_ids), _as_ids("pinyin_ids", pinyin_ids)
    if ids.dim() != dims:
        raise ValueError(
            f"input_ids has the shape {list(ids.shape)}, but needs {dims} dimensions. {_ADVICE}"
        )
    folded, flat = (*ids.shape, WIDTH), (*ids.shape[:-1], ids.shape[-1] * WIDTH)
    if pinyin.shape not in (folded, flat) and (1, *pinyin.shape) != flat:
        raise ValueError(
            f"pinyin_ids has the shape {list(pinyin.shape)}, but input_ids of the shape "
            f"{list(ids.shape)} need {list(folded)}, or {list(flat)} if flat. {_ADVICE}"
        )
    return ids, pinyin.reshape(folded)


def _as_ids(name: str, ids: object) -> Tensor:
    if ids is None:
        raise ValueError(f"ChineseBERT needs {name}, and got none. {_ADVICE}")
    if not isinstance(ids, Tensor) or ids.is_floating_point() or ids.dtype == torch.bool:
        found = ids.dtype if isinstance(ids, Tensor) else type(ids).__name__
        raise ValueError(f"{name} must be a tensor of integers, not {found}. {_ADVICE}")
    return ids.long()
