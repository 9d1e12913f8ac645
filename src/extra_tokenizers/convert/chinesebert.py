"""Converting ChineseBERT's weights, or plain BERT's, and the configuration that goes with them."""

import shutil
from pathlib import Path

from transformers import is_torch_available

from extra_tokenizers.checkpoint import record, saving
from extra_tokenizers.checkpoint.contents import SETTINGS
from extra_tokenizers.chinesebert import reading
from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.chinesebert.model import weights as names
from extra_tokenizers.chinesebert.tasks import (
    MASKED_LM,
    TAGGER,
    Task,
    parse_architecture,
    task_named,
)
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.convert.job import Job, Settings
from extra_tokenizers.convert.weight_files import Weights, find_weights, read_weights, write_weights
from extra_tokenizers.utils.optional import require

_MLM_HEAD = "cls.predictions.transform"
_OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}


def load_tokenizer(job: Job) -> ChineseBertTokenizer:
    """Load the source's tokenizer. For `--from-bert`, lower-case if the vocabulary needs that.

    `bert-base-chinese` says not to, though it has no capitals, and so makes `[UNK]` of "NBA".
    """
    name = job.checkpoint.name
    tokenizer = ChineseBertTokenizer.from_pretrained(name)
    if not job.from_bert or tokenizer.do_lower_case:
        return tokenizer
    saved_by_us = record.is_own(job.checkpoint.json(SETTINGS))
    if saved_by_us or any(map(_is_word_with_capitals, tokenizer.get_vocab())):
        return tokenizer
    job.report("The vocabulary has no words with capitals, so the tokenizer will lower-case")
    return ChineseBertTokenizer.from_pretrained(name, do_lower_case=True)


def _is_word_with_capitals(token: str) -> bool:
    is_marker = token[:1] + token[-1:] in ("[]", "<>")  # Such as [CLS] and <S>.
    return not is_marker and token != token.lower()


def convert(job: Job, tokenizer: ChineseBertTokenizer, folder: Path) -> Settings:
    """Write the weights into `folder`, and return the content of its `config.json`."""
    asked_task = None if job.task is None else task_named(job.task)
    if job.fonts and not job.from_bert:
        raise ValueError("--font goes with --from-bert: a trained ChineseBERT has its own glyphs.")
    job.report("Fetching the weights")
    config = job.checkpoint.json("config.json")
    if config and tokenizer.mask_token_id != ChineseBertConfig().mask_token_id:
        config["mask_token_id"] = tokenizer.mask_token_id
    if reading.may_have_file(config) and (saved := job.checkpoint.find(reading.FILENAME)):
        shutil.copyfile(saved, folder / reading.FILENAME)  # It may win over the tokenizer.
    paths = [job.weights] if job.weights else find_weights(job.checkpoint)
    if not paths:
        if job.from_bert or job.task or job.labels:
            raise ValueError(f"{job.checkpoint.name} has no weights, and these options need some.")
        job.report("The source has no weights: converting its tokenizer and configuration only")
        return config and _our_config(config, _saved_task(config, {}))
    if not config:
        raise OSError(f"{job.checkpoint.name} has no config.json, and the weights need one.")

    size = sum(path.stat().st_size for path in paths)
    job.report(
        f"Writing the weights from {', '.join(p.name for p in paths)} ({size / 1e6:,.0f} MB)"
    )
    weights = _with_our_names(
        {name: weight for path in paths for name, weight in read_weights(path).items()}
    )
    config = _our_config(config, asked_task or _saved_task(config, weights))
    config |= _head_settings(config, job, weights)
    if job.from_bert:
        weights |= _new_fusion(weights, config, job, tokenizer)
    elif not any(map(names.is_fusion, weights)):
        raise ValueError(
            f"{paths[0]} is not ChineseBERT: it has no pinyin or glyph weights. To build one from "
            "plain BERT, pass --from-bert."
        )
    if is_torch_available():
        _check_fit(weights, config, job, paths[0])
    write_weights(weights, folder / "model.safetensors")
    return config


def _with_our_names(weights: Weights) -> Weights:
    usual_names = names.without_prefix(weights)
    renamed = {}
    for name, weight in weights.items():
        name = usual_names.get(name, name)
        for old, new in _OLD_NAMES.items():
            name = name.replace(old, new)
        renamed[name] = weight
    return renamed


def _saved_task(config: Settings, weights: Weights) -> Task:
    """Return the task that the checkpoint was saved for. The published ones are masked LMs."""
    if names.TWO_LAYER_HEAD in weights:
        return TAGGER
    tasks = (parse_architecture(str(name)).task for name in config.get("architectures") or [])
    return next(filter(None, tasks), MASKED_LM)


def _our_config(config: Settings, task: Task) -> Settings:
    kept = {key: config[key] for key in config if key not in ("tokenizer_class", "_name_or_path")}
    settings_for_auto = saving.hub_settings(ChineseBertConfig.model_type, "config.json")
    return kept | {"architectures": [task.model_name]} | settings_for_auto


def _head_settings(config: Settings, job: Job, weights: Weights) -> Settings:
    """Work out the kind of head and its labels from the weights."""
    head = weights.get(names.TWO_LAYER_HEAD, weights.get("classifier.weight"))
    if head is None or not config["architectures"][0].endswith("Classification"):
        if job.labels:
            raise ValueError("--labels needs a classification task, and weights with its head.")
        return {}
    count = len(head)
    labels = list(job.labels)
    if labels and not len(labels) == len(set(labels)) == count:
        raise ValueError(f"The weights have {count} labels, but --labels names {labels}.")
    settings: Settings = {"mlp": names.TWO_LAYER_HEAD in weights}
    if labels or len(config.get("id2label") or ()) != count:
        labels = labels or [f"LABEL_{index}" for index in range(count)]
        settings["id2label"] = dict(enumerate(labels))
        settings["label2id"] = {label: index for index, label in enumerate(labels)}
    return settings | ({"num_labels": count} if "num_labels" in config else {})


def _new_fusion(
    weights: Weights, config: Settings, job: Job, tokenizer: ChineseBertTokenizer
) -> Weights:
    """Make the weights that turn this BERT into a ChineseBERT that computes the same."""
    require("torch", "--from-bert")
    from extra_tokenizers.chinesebert.model.embeddings import ChineseBertEmbeddings

    if any(map(names.is_fusion, weights)):
        raise ValueError(f"{job.checkpoint.name} is a ChineseBERT already. Leave out --from-bert.")
    prefix = "" if names.TOKEN_TABLE in weights else "bert."
    table_name = prefix + names.TOKEN_TABLE
    if table_name not in weights:
        names.Comparison(
            job.checkpoint.name, weights, [table_name], [], []
        ).check_encoder_is_whole()
    table = weights[table_name]
    embeddings = ChineseBertEmbeddings(ChineseBertConfig.from_dict(dict(config)))
    embeddings.start_as_bert()
    job.report("Starting from plain BERT: the model computes what it does until it is trained")
    if job.fonts:
        count = embeddings.glyph_embeddings.draw(tokenizer.get_vocab(), job.fonts)
        job.report(f"Drew the glyphs of {count:,} tokens")
    else:
        job.report("The glyphs are blank: pass --font FILE to draw them")
    new = embeddings.to(table.dtype).state_dict(prefix=f"{prefix}embeddings.")
    return {name: weight for name, weight in new.items() if names.is_fusion(name)}


def _check_fit(weights: Weights, config: Settings, job: Job, source: Path) -> None:
    """Compare the weights with those of the model that the configuration describes."""
    import torch

    from extra_tokenizers.chinesebert import modeling

    architecture = config["architectures"][0]
    with torch.device("meta"):
        model = getattr(modeling, architecture)(ChineseBertConfig.from_dict(dict(config)))
    comparison = _compare(weights, model.state_dict(), source)
    comparison.check_encoder_is_whole()
    comparison.check_shapes(may_differ=lambda *_: False)
    missing_head = names.task_heads(comparison.missing)
    missing_head += [name for name in comparison.missing if name.startswith(_MLM_HEAD)]
    dropped = comparison.dropped_heads()
    if job.task and missing_head:
        raise ValueError(
            f"{source} is not for {job.task}: wanted {min(missing_head)!r}, found "
            f"{dropped or 'no task head'}."
        )
    if dropped:
        job.report(
            f"{architecture} has no place for this trained head, and will drop it: {dropped}"
        )


def _compare(found: Weights, wanted: Weights, source: Path) -> names.Comparison:
    """Compare weights by name. As in transformers, the encoder's prefix does not count."""
    found_names = {name.removeprefix("bert."): name for name in found}
    wanted_names = {name.removeprefix("bert."): name for name in wanted}
    shared = found_names.keys() & wanted_names.keys()
    shapes = [
        (found_names[key], found[found_names[key]].shape, wanted[wanted_names[key]].shape)
        for key in shared
    ]
    return names.Comparison(
        source,
        loaded=[found_names[key] for key in shared],
        missing=[wanted_names[key] for key in wanted_names.keys() - shared],
        unused=[found_names[key] for key in found_names.keys() - shared],
        misshapen=[(name, actual, needed) for name, actual, needed in shapes if actual != needed],
    )
