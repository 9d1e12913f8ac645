"""Small checkpoints in the published layouts, made from nothing but this file."""

import json
import string

from tokenizers.pre_tokenizers import ByteLevel

SENTENCES = [
    "我喜欢猫",
    "银行行长在重庆",
    "这首音乐很好听，OK！",
    "那些弟弟好的，值得一看。",
    "单老师说他离不了了",
    "北京是中国的首都。",
    "酒店房间不大，服务很差",
]
CAPTIONS = ["A Red Fox", "a cat, on the moon!", "Crème brûlée 🚀", "#sunsetbeach at night"]
WORDS = "the a of at on red fox cat sun set sunset be beach walk night moon mom day rocket"
SYMBOLS = "012345" + string.ascii_lowercase
WORD_LIST = "enwiki-words-frequency.txt"


def row(syllable):
    """The eight ids that spell a syllable letter for letter. `_` gives zeros."""
    return [SYMBOLS.index(symbol) for symbol in syllable.strip("_").ljust(8, "0")]


def rows(syllables):
    return [*map(row, syllables.split())]


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def read_json(path):
    return json.loads(path.read_bytes())


def update_json(path, **changes):
    write_json(path, (read_json(path) if path.exists() else {}) | changes)


def write_lines(path, lines):
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def wordpieces():
    """The special tokens have BERT's ids."""
    unused = [f"[unused{number}]" for number in range(1, 100)]
    alphanumeric = string.digits + string.ascii_lowercase + "〇ᄒ\u1161\u11ab"
    chars = sorted({char for text in SENTENCES for char in text if not char.isascii()})
    return [
        *("[PAD]", *unused, "[UNK]", "[CLS]", "[SEP]", "[MASK]", "\u2028"),
        *string.punctuation,
        *alphanumeric,
        *(f"##{char}" for char in alphanumeric),
        *chars,
        *("ok", "abc", "##12", "cafe", "play", "##ing"),
    ]


def pinyin_tables():
    """Unlike the built-in ones, these mark the neutral `di`, and know one reading of 行."""
    return {
        "pinyin_map": {
            "idx2char": list(SYMBOLS),
            "char2idx": {symbol: index for index, symbol in enumerate(SYMBOLS)},
        },
        "pinyin2tensor": {"di": row("di5"), "de": row("de5")},
        "id2pinyin": {str(wordpieces().index("行")): rows("heng2")},
    }


def bert_config():
    return {
        "model_type": "bert",
        "architectures": ["GlyceBertForMaskedLM"],
        "vocab_size": len(wordpieces()),
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "initializer_range": 0.2,
    }


def write_chinesebert(folder, layout="original"):
    """`layout` is `original`, `inline` (junnyu's), `remote code` (iioSnail's) or `bare`."""
    folder.mkdir(parents=True, exist_ok=True)
    write_lines(folder / "vocab.txt", wordpieces())
    if layout == "bare":
        return folder
    write_json(folder / "config.json", bert_config())
    if layout == "inline":
        settings = {"do_lower_case": True, "tokenizer_class": "BertTokenizer"}
        write_json(folder / "tokenizer_config.json", settings | pinyin_tables())
        update_json(folder / "config.json", architectures=["ChineseBertForMaskedLM"])
        return folder
    for name, table in pinyin_tables().items():
        write_json(folder / "config" / f"{name}.json", table)
    if layout == "remote code":
        (folder / "theirs.py").write_text("raise SystemExit('checkpoint code ran')\n")
        auto_map = {"AutoTokenizer": ["theirs.ChineseBertTokenizer", None]}
        settings = {"auto_map": auto_map, "tokenizer_class": "ChineseBertTokenizer"}
        write_json(folder / "tokenizer_config.json", settings)
        update_json(folder / "config.json", auto_map={"AutoModel": "theirs.ChineseBertModel"})
    return folder


def write_weights(folder):
    """Random weights with the published keys: an MLM head, a pooler and `position_ids`."""
    import torch

    from extra_tokenizers import ChineseBertConfig, ChineseBertForMaskedLM, ChineseBertModel

    torch.manual_seed(0)
    config = ChineseBertConfig.from_pretrained(folder)
    weights = ChineseBertForMaskedLM(config).state_dict()
    weights |= ChineseBertModel(config).pooler.state_dict(prefix="bert.pooler.")
    weights["bert.embeddings.position_ids"] = torch.arange(512)[None]
    torch.save(weights, folder / "pytorch_model.bin")
    return folder


def write_dallebart(folder):
    """Like the real vocabulary, this one has no capitals."""
    pairs = {
        (f"Ġ{word[:index]}", letter): None
        for word in WORDS.split()
        for index, letter in enumerate(word)
    }
    alphabet = sorted(set(ByteLevel.alphabet()) - set(string.ascii_uppercase))
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *alphabet, *map("".join, pairs)]
    write_json(folder / "vocab.json", {token: index for index, token in enumerate(tokens)})
    write_lines(folder / "merges.txt", ["#version: 0.2", *map(" ".join, pairs)])
    write_lines(folder / WORD_LIST, [f"{word} {99 - i}" for i, word in enumerate(WORDS.split())])
    settings = {"model_max_length": 1024, "tokenizer_class": "DalleBartTokenizer"}
    write_json(folder / "tokenizer_config.json", settings)
    config = {"model_type": "dallebart", "max_text_length": 64, "normalize_text": True}
    write_json(folder / "config.json", config)
    return folder
