import pytest

from extra_tokenizers import SpellingCorrector


@pytest.fixture(scope="session", params=["bert", "chinesebert"])
def corrector(folders, request):
    return SpellingCorrector.from_pretrained(folders / request.param, dtype="float32", device="cpu")
