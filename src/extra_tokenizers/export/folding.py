"""ChineseBERT's embeddings as two tables.

`map_fc` is linear, so `map_fc([token, pinyin, glyph])` is a sum of three products and a bias. The
token's and the glyph's depend on the id alone, and the pinyin's on the syllable alone. So

    fused = tokens[id] + syllables[number]

which needs no convolution, no product, and no table of glyphs.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from extra_tokenizers.chinesebert.model.embeddings import ChineseBertEmbeddings, Extras


class FoldedEmbeddings(nn.Module):
    """Computes what the embeddings do in eval mode, when they read the pinyin themselves."""

    @torch.no_grad()
    def __init__(self, embeddings: ChineseBertEmbeddings) -> None:
        super().__init__()
        self.reader = embeddings.checked_reader()
        of_token, of_pinyin, of_glyph = embeddings.map_fc.weight.double().chunk(3, dim=1)
        glyphs = embeddings.glyph_map(embeddings.glyph_embeddings.embedding.weight)
        tokens = (
            embeddings.word_embeddings.weight.double() @ of_token.T + glyphs.double() @ of_glyph.T
        )
        pinyin = embeddings.pinyin_embeddings(self.reader.spellings.long())
        syllables = pinyin.double() @ of_pinyin.T + embeddings.map_fc.bias
        self.tokens = nn.Embedding.from_pretrained(tokens.float())  # type: ignore[no-untyped-call]
        self.syllables = nn.Embedding.from_pretrained(syllables.float())  # type: ignore[no-untyped-call]
        self.positions = embeddings.position_embeddings
        self.token_types = embeddings.token_type_embeddings
        self.norm = embeddings.LayerNorm

    def forward(self, input_ids: Tensor, token_type_ids: Extras, **unused: object) -> Tensor:
        numbers = self.reader.syllable_numbers(input_ids, token_type_ids.attention_mask)
        fused = self.tokens(input_ids) + self.syllables(numbers)
        typed = fused + self.token_types(token_type_ids.token_type_ids)
        positions = self.positions(torch.arange(input_ids.shape[1]))
        normalized: Tensor = self.norm(typed + positions)
        return normalized


@contextmanager
def folded(model: PreTrainedModel) -> Iterator[None]:
    """Give a ChineseBERT folded embeddings for the length of the block. Plain BERT is unchanged."""
    encoder = model.base_model
    embeddings = encoder.embeddings
    if isinstance(embeddings, ChineseBertEmbeddings):
        encoder.embeddings = FoldedEmbeddings(embeddings).eval()
    try:
        yield
    finally:
        encoder.embeddings = embeddings
