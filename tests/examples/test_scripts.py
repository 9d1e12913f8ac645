import pytest
from datasets import load_dataset

from extra_tokenizers import DataCollatorWithExtraFields
from tests.support import reference, samples
from tests.support.process import ROOT, python

pytestmark = pytest.mark.slow
EXAMPLES = ROOT / "examples"


def test_quickstart(tmp_path):
    printed = python(EXAMPLES / "quickstart.py", samples.write_chinesebert(tmp_path)).stdout
    assert "pinyin_ids (3, 12, 8) int64" in printed
    assert "银/yin2 行/hang2 在/zai4 重/chong2 庆/qing4" in printed


@pytest.mark.parametrize("source", ["small", "published"])
def test_dallebart_prompts(dalle_folder, dalle, source):
    folder = dalle_folder if source == "small" else reference.path("dalle-mini")
    ids = dalle.encode("A Red Fox") if source == "small" else [0, 58, 454, 2656, 2]
    printed = python(EXAMPLES / "dallebart_prompts.py", folder).stdout
    assert f"' a red fox'\n  {ids}" in printed
    assert "' sunset beach, oil on canvas'" in printed
    assert "input_ids_uncond (3, 64) int64" in printed


@pytest.mark.spark
def test_spark(bert_folder, bert, tmp_path):
    pytest.importorskip("pyspark")
    texts = [f"{text}{number}" for number in range(300) for text in samples.SENTENCES]
    texts += ["猫" * 600, "银[MASK]行", ""]
    samples.write_lines(tmp_path / "texts.txt", texts)
    python(EXAMPLES / "spark_encode.py", bert_folder, "texts.txt", "out", cwd=tmp_path)

    files = [*map(str, (tmp_path / "out").glob("*.parquet"))]
    assert len(files) == 2
    dataset = load_dataset("parquet", data_files=files, split="train").sort("text")
    assert dataset.to_dict() == {"text": sorted(texts), **bert(sorted(texts), truncation=True)}
    batch = DataCollatorWithExtraFields(bert, return_tensors="np")(dataset[:4])
    assert batch["pinyin_ids"].shape == (*batch["input_ids"].shape, 8)
