"""Detecting from weight names a checkpoint's prefix, its head, and whether it is plain BERT."""

import difflib
import re
from collections.abc import Collection, Iterable

PREFIX = "model."
"""The authors' trainers and iioSnail's corrector keep the model under this attribute."""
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


def task_heads(names: Iterable[str]) -> list[str]:
    """The modules that were trained for a task.

    >>> task_heads(["bert.pooler.dense.bias", "classifier.weight", "classifier.bias"])
    ['classifier']
    """
    heads = (name for name in names if not (is_encoder(name) or _PRETRAINING.search(name)))
    return sorted({name.rsplit(".", 1)[0] for name in heads})


def is_plain_bert(wanted: Iterable[str], missing: Collection[str], unused: Iterable[str]) -> bool:
    """Whether an encoder lacks all the fusion weights, and nothing else.

    Embedding weights that were left unused may be the fusion weights under other names.
    """
    fusion = {*filter(is_fusion, wanted)}
    return (
        bool(fusion)
        and fusion == {*filter(is_encoder, missing)}
        and not any(is_encoder(name) and "embeddings." in name for name in unused)
    )


def misfit(source: object, name: str, found: Iterable[int], wanted: Iterable[int]) -> ValueError:
    """The error for a weight of another shape."""
    return ValueError(
        f"{source} does not fit the configuration, so weights would be left random: wanted "
        f"{name!r} of the shape {list(wanted)}, found {list(found)}."
    )


def mismatch(source: object, missing: Collection[str], found: Collection[str]) -> ValueError:
    """The error for an encoder that would be left random. It shows the nearest name found."""
    wanted = min(missing)
    nearest = difflib.get_close_matches(wanted, sorted(found), n=1, cutoff=0)
    seen = f"found {nearest[0]!r}" if nearest else "found nothing in its place"
    return ValueError(
        f"{source} lacks {len(missing)} of the encoder's weights, which would be left random: "
        f"wanted {wanted!r}, {seen}. Check that the configuration belongs to these weights. If "
        "only their names differ, pass key_mapping={pattern: replacement} to from_pretrained."
    )
