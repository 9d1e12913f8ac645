"""Converting dalle-mini's tokenizer. Its JAX weights are left behind."""

from pathlib import Path

from extra_tokenizers.checkpoint.files import check_not_pointer
from extra_tokenizers.convert.job import Job, Settings
from extra_tokenizers.dallebart.tokenizer import DalleBartTokenizer
from extra_tokenizers.dallebart.word_list import FILENAME


def load_tokenizer(job: Job) -> DalleBartTokenizer:
    """Load the source's tokenizer."""
    return DalleBartTokenizer.from_pretrained(job.checkpoint.name)


def convert(job: Job, tokenizer: DalleBartTokenizer, folder: Path) -> Settings:
    """Fetch the word list, so that saving copies it, and return the content of `config.json`."""
    if job.weights or job.task or job.labels or job.from_bert or job.fonts:
        raise ValueError(f"{job.checkpoint.name} is DalleBart, whose conversion takes no options.")
    job.report("Fetching the word list")
    word_list = job.checkpoint.find(FILENAME)
    if word_list:
        check_not_pointer(word_list)
    else:
        job.report(f"The source has no {FILENAME}: the first hashtag will download it")
    return job.checkpoint.json("config.json")
