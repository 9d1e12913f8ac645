import pickle

import pytest
from datasets.fingerprint import Hasher

from extra_tokenizers import DalleBartTokenizer
from tests.support import samples
from tests.support.samples import WORD_LIST

load = DalleBartTokenizer.from_pretrained


def checkpoint(folder, words):
    """Each list splits `#nowhere` in its own way. None leaves the list out."""
    (samples.write_dallebart(folder) / WORD_LIST).unlink()
    if words:
        samples.write_lines(folder / WORD_LIST, [f"{word} 1" for word in words.split()])
    return folder


def split(tokenizer):
    return tokenizer.normalize("#nowhere").strip()


def test_the_argument_then_the_checkpoint_then_the_default(hub, tmp_path):
    hub.publish("dalle-mini/dalle-mini", checkpoint(tmp_path / "default", "nowhere"))
    hub.publish("someone/own", own := checkpoint(tmp_path / "own", "now here"))
    hub.publish("someone/bare", bare := checkpoint(tmp_path / "bare", None))
    argument = checkpoint(tmp_path / "argument", "no where") / WORD_LIST
    for source in (own, "someone/own"):
        assert split(load(source, wiki_word_frequency_file=argument)) == "no where"
        assert split(load(source)) == "now here"
    assert not hub.asked_for("dalle-mini/dalle-mini")
    assert split(load(bare)) == split(load("someone/bare")) == "nowhere"
    assert split(DalleBartTokenizer(bare / "vocab.json", bare / "merges.txt")) == "nowhere"


def test_nothing_is_fetched_before_the_first_hashtag(hub, tmp_path):
    hub.publish("dalle-mini/dalle-mini", checkpoint(tmp_path / "own", "now here"))
    tokenizer = load("dalle-mini")
    tokenizer("no hashtag # here")
    tokenizer.save_pretrained(tmp_path / "early")
    pickled, fingerprint = pickle.dumps(tokenizer), Hasher.hash(tokenizer)
    assert not hub.asked_for(WORD_LIST)
    assert split(tokenizer) == "now here"
    assert (len(pickle.dumps(tokenizer)), Hasher.hash(tokenizer)) == (len(pickled), fingerprint)
    tokenizer.save_pretrained(tmp_path / "late")
    assert not (tmp_path / "early" / WORD_LIST).exists()
    assert split(load(tmp_path / "late", local_files_only=True)) == "now here"


def test_nothing_is_parsed_before_the_first_hashtag(tmp_path):
    (checkpoint(tmp_path, None) / WORD_LIST).write_text("<html>Not found</html>")
    tokenizer = load(tmp_path)
    assert tokenizer.normalize("Fox") == " fox"
    with pytest.raises(ValueError, match=f"{WORD_LIST} is not a word list: line 1"):
        split(tokenizer)


def test_download_options_reach_the_list(hub, tmp_path):
    checkpoint(tmp_path / "main/text", "nowhere")
    checkpoint(tmp_path / "v2/text", "now here")
    for revision in ("main", "v2"):
        hub.publish("someone/private", tmp_path / revision, revision, token="hf_secret")
    where = {"revision": "v2", "subfolder": "text", "cache_dir": tmp_path / "elsewhere"}
    tokenizer = load("someone/private", token="hf_secret", **where)
    offline = load("someone/private", local_files_only=True, **where)
    with pytest.raises(OSError, match=WORD_LIST):
        split(offline)
    assert not hub.asked_for(WORD_LIST)
    assert split(pickle.loads(pickle.dumps(tokenizer))) == split(offline) == "now here"
    assert list(where["cache_dir"].rglob(WORD_LIST))


def test_no_list_means_an_error_and_never_a_guess(hub, tmp_path):
    folder = checkpoint(tmp_path / "bare", None)
    for tokenizer in (load(folder), load(folder, wiki_word_frequency_file=tmp_path / "absent")):
        assert tokenizer.normalize("Fox") == " fox"
        with pytest.raises(OSError, match=f"{WORD_LIST}.*wiki_word_frequency_file"):
            tokenizer("#nowhere")


def test_a_saved_folder_holds_the_list(tmp_path):
    source = checkpoint(tmp_path / "source", "now here")
    load(source).save_pretrained(tmp_path / "saved")
    (source / WORD_LIST).unlink()
    load(tmp_path / "saved").save_pretrained(tmp_path / "saved")
    assert split(load(tmp_path / "saved")) == "now here"


def test_a_pickle_refuses_a_list_that_has_changed(tmp_path):
    pickled = pickle.dumps(load(checkpoint(tmp_path, "now here")))
    checkpoint(tmp_path, "no where")
    with pytest.raises(ValueError, match="has changed"):
        split(pickle.loads(pickled))


def test_a_repositorys_own_list_is_never_replaced_by_the_default(hub, tmp_path):
    hub.publish("dalle-mini/dalle-mini", checkpoint(tmp_path / "default", "nowhere"))
    hub.publish("someone/own", checkpoint(tmp_path / "own", "now here"))
    assert split(load("dalle-mini")) == "nowhere"
    online, offline = load("someone/own"), load("someone/own", local_files_only=True)
    for use in (split, lambda tokenizer: tokenizer.save_pretrained(tmp_path / "early")):
        with pytest.raises(OSError, match="does not know whether it exists"):
            use(offline)
    online.save_pretrained(tmp_path / "saved")
    assert split(load(tmp_path / "saved")) == split(offline) == "now here"


def test_a_repository_without_a_list_is_saved_offline(hub, tmp_path):
    hub.publish("dalle-mini/dalle-mini", checkpoint(tmp_path / "default", "nowhere"))
    hub.publish("someone/bare", checkpoint(tmp_path / "bare", None))
    tokenizers = load("someone/bare"), load("someone/bare", local_files_only=True)
    hub.failures = {"": 503}
    for tokenizer in tokenizers:
        with pytest.warns(UserWarning, match="The copy will fetch the list"):
            tokenizer.save_pretrained(tmp_path / "saved")
    hub.failures = {}
    assert split(load(tmp_path / "saved")) == "nowhere"
