"""Detecting from weight names a checkpoint's prefix, its head, and whether it is plain BERT."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

TOKEN_TABLE = "embeddings.word_embeddings.weight"
TWO_LAYER_HEAD = "classifier.dense_to_labels_layer.weight"

_FUSION = re.compile(r"embeddings\.(pinyin_embeddings|glyph_embeddings|glyph_map|map_fc)\.")
# Cross-attention weights are always newly initialized.
_ENCODER = re.compile(r"(^|\.)(embeddings|encoder)\.(?!.*crossattention)(?!position_ids$)")
# The pooler and the pre-training heads are in every published checkpoint, and few tasks use them.
_PRETRAINING = re.compile(r"(^|\.)(pooler|cls)\.|position_ids$")


def is_fusion(name: str) -> bool:
    """Whether ChineseBERT has this weight and BERT does not."""
    return _FUSION.search(name) is not None


def is_encoder(name: str) -> bool:
    """Whether this weight belongs to the embeddings or the Transformer layers."""
    return _ENCODER.search(name) is not None


def without_prefix(names: Collection[str]) -> dict[str, str]:
    """Map each weight to its usual name, if a trainer has saved the model under a prefix.

    The result is empty if the encoder has its usual prefix, or if there is not exactly one encoder.

    >>> without_prefix(["bert.bert." + TOKEN_TABLE, "bert.classifier.bias", "crf.start"]).values()
    dict_values(['bert.embeddings.word_embeddings.weight', 'classifier.bias'])
    """
    prefixes = [name.removesuffix(TOKEN_TABLE) for name in names if name.endswith(TOKEN_TABLE)]
    if len(prefixes) != 1 or prefixes[0] in ("", "bert."):
        return {}
    (prefix,) = prefixes
    renamed = {}
    for name in names:
        inner = name.removeprefix(prefix)
        if name.startswith(prefix) and inner.startswith(("embeddings.", "encoder.", "pooler.")):
            renamed[name] = f"bert.{inner}"
            continue
        head = name
        for attribute in prefix.split(".")[:-1]:  # A head lies beside the encoder, or above it.
            if not head.startswith(f"{attribute}."):
                break
            head = head.removeprefix(f"{attribute}.")
            renamed[name] = head
    return renamed


def task_heads(names: Iterable[str]) -> list[str]:
    """Name the modules that were trained for a task.

    >>> task_heads(["bert.pooler.dense.bias", "classifier.weight", "classifier.bias"])
    ['classifier']
    """
    heads = (name for name in names if not (is_encoder(name) or _PRETRAINING.search(name)))
    return sorted({name.rsplit(".", 1)[0] for name in heads})


@dataclass
class Comparison:
    """How a checkpoint's weights differ from those that a model wants. All are given by name."""

    source: object
    """Names the checkpoint in an error."""
    loaded: Collection[str]
    missing: Collection[str]
    unused: Collection[str]
    misshapen: Collection[tuple[str, Sequence[int], Sequence[int]]]
    """Each with the shape that was found, and the one that is wanted."""

    def check_shapes(self, may_differ: Callable[[str, Sequence[int], Sequence[int]], bool]) -> None:
        """Refuse a weight of another shape, unless the caller allows it."""
        for name, found, wanted in sorted(self.misshapen):
            if not may_differ(name, found, wanted):
                raise ValueError(
                    f"{self.source} does not fit the configuration, so weights would be left "
                    f"random: wanted {name!r} of the shape {list(wanted)}, found {list(found)}."
                )

    def check_encoder_is_whole(self, advice: str = "") -> None:
        """Refuse an encoder that would be left random. The error shows the nearest name found."""
        lacking = [name for name in self.missing if is_encoder(name)]
        if not lacking:
            return
        wanted = min(lacking)
        candidates = [name for name in self.unused if is_encoder(name)]
        candidates = sorted(candidates or [*self.unused, *self.loaded])
        nearest = difflib.get_close_matches(wanted, candidates, n=1, cutoff=0)
        seen = f"found {nearest[0]!r}" if nearest else "found nothing in its place"
        raise ValueError(
            f"{self.source} lacks {len(lacking)} of the encoder's weights, which would be left "
            f"random: wanted {wanted!r}, {seen}. Check that the configuration belongs to these "
            f"weights.{advice}"
        )

    def is_plain_bert(self) -> bool:
        """Whether the encoder lacks all the fusion weights, and nothing else.

        Embedding weights that were left unused may be the fusion weights under other names.
        """
        lacking = [name for name in self.missing if is_encoder(name)]
        return (
            bool(lacking)
            and all(map(is_fusion, lacking))
            and not any(map(is_fusion, self.loaded))
            and not any(is_encoder(name) and "embeddings." in name for name in self.unused)
        )

    def dropped_heads(self) -> str:
        """List, for a message, the trained heads that the model has no place for."""
        return ", ".join(task_heads(self.unused))
