import pytest
from datasets import Dataset

from extra_tokenizers import DataCollatorWithExtraFields

pytestmark = pytest.mark.tensorflow


@pytest.mark.parametrize("extra", [[], ["attention_mask", "pinyin_ids"]])
def test_to_tf_dataset(bert, extra):
    tf = pytest.importorskip("tensorflow")
    texts = ["我喜欢猫", "银行行长在重庆"] * 20
    dataset = Dataset.from_dict({"text": texts, "label": [0, 1] * 20})
    dataset = dataset.map(lambda rows: bert(rows["text"], padding=True), batched=True)
    collator = DataCollatorWithExtraFields(
        bert, padding="max_length", max_length=12, return_tensors="tf"
    )
    assert isinstance(collator([dataset[0]])["pinyin_ids"], tf.Tensor)

    columns = ["label", "input_ids", *extra]
    batches = list(dataset.to_tf_dataset(columns=columns, batch_size=16, collate_fn=collator))
    assert [len(batch["labels"]) for batch in batches] == [16, 16, 8]
    expected = bert(texts[:16], padding="max_length", max_length=12).data | {"labels": [0, 1] * 8}
    assert batches[0].keys() == {"labels", "input_ids", *extra}
    for name, tensor in batches[0].items():
        assert (tensor.dtype, tensor.numpy().tolist()) == (tf.int64, expected[name])
