"""Added tokens have one id on every path."""

import pytest

from tests.support.process import WITHOUT_TORCH, python

EMPTY_TOKENS = """
import copy, pickle, resource
from tokenizers import normalizers
from extra_tokenizers import ChineseBertTokenizer
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

plain = ChineseBertTokenizer.from_pretrained(sys.argv[1])
tokenizer, size = copy.deepcopy(plain), len(plain)
tokens = ["\\ue0ef", "银行", "\\u200b", "\\u0301", *(f"词{n}" for n in range(int(sys.argv[2])))]
tokenizer.add_tokens(tokens)
tokenizer.save_pretrained("saved")
text, expected = "猫\\ue0ef o\\u200bk 银行", [*plain.encode("猫 ok")[:-1], size + 1, 102]
loaded = ChineseBertTokenizer.from_pretrained("saved")
for each in (tokenizer, loaded, pickle.loads(pickle.dumps(tokenizer))):
    assert each.convert_tokens_to_ids(tokens[:4]) == [*range(size, size + 4)]
    assert each.convert_ids_to_tokens([*range(size, size + 4)]) == tokens[:4]
    assert each.encode(text) == each(text)[0].ids == expected
    assert each([text] * 99)["input_ids"][0] == expected
    assert each([text, (text, text)])["input_ids"][0] == expected

class Nothing:
    def normalize(self, text):
        text.replace("\\ue0ef", "")

tokenizer.backend_tokenizer.normalizer = normalizers.Normalizer.custom(Nothing())
try:
    tokenizer(text)
except ValueError as error:
    print(error)
"""


@pytest.mark.slow
@pytest.mark.repeated
@pytest.mark.parametrize("others", [0, 400])
def test_a_token_that_normalizes_to_nothing_keeps_its_id_and_never_matches(
    bert_folder, tmp_path, others
):
    """In a process with a cap on memory, all of which the backend would use up."""
    pytest.importorskip("resource")
    result = python("-c", WITHOUT_TORCH + EMPTY_TOKENS, bert_folder, others, cwd=tmp_path)
    assert "normalizes to nothing" in result.stdout
