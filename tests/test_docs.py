"""Runs the manual's Python blocks, page by page, and compares the results that they show.

A block after `<!-- needs: torch -->` runs where that library is installed.
One that builds on torch follows the page's torch blocks. One that needs `download` runs alone,
against the real Hub. `tests/export/test_manual.py` runs those that need an `export`.
A comment `<!-- setup: library` holds code that readers need not see.
"""

import doctest
import re
import runpy
import shutil

import pytest

import extra_tokenizers
from extra_tokenizers.chinesebert.tasks import MODELS
from tests.support import reference, samples
from tests.support.process import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
PAGES += sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"(?:<!-- needs: ([\w.]+) -->\n)?```py\w*\n(.*?)```", re.DOTALL)
SETUP = re.compile(r"<!-- setup: (\w+)\n(.*?)-->", re.DOTALL)

ON_TORCH = ("peft", "sentence_transformers", "onnxscript", "torchcrf")


def read(page):
    return page.read_text(encoding="utf-8")


def blocks_of(page):
    """Each block's library, if any, and its code."""
    return BLOCK.findall(SETUP.sub(r"<!-- needs: \1 -->\n```python\n\2```", read(page)))


def cases():
    for page in PAGES:
        for library in sorted({library for library, _ in blocks_of(page)} - {"export"}):
            marks = [pytest.mark.tensorflow] * (library == "tensorflow")
            marks += [pytest.mark.g2pm] * (library == "g2pM")
            marks += [pytest.mark.downloads] * (library == "download")
            marks += [pytest.mark.integrations] * (library in ON_TORCH)
            yield pytest.param(page, library, marks=marks, id=f"{page.stem}-{library or 'plain'}")


def publish_stand_ins(hub, folder, with_weights):
    shutil.copytree(reference.path("chinesebert-tokenizer"), folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    samples.write_json(folder / "config.json", samples.bert_config() | {"vocab_size": 23236})
    hub.publish(
        "ShannonAI/ChineseBERT-base", samples.write_weights(folder) if with_weights else folder
    )
    hub.commit("google-bert/bert-base-chinese", {"vocab.txt": (folder / "vocab.txt").read_bytes()})
    hub.publish("dalle-mini/dalle-mini", reference.path("dalle-mini"))


@pytest.mark.parametrize(("page", "library"), [*cases()])
def test_the_python_blocks(page, library, request, tmp_path, monkeypatch):
    if library:
        pytest.importorskip("torch" if library == "download" else library)
    present = ("", library, "torch") if library in ON_TORCH else ("", library)
    if library == "download":
        present = (library,)
    else:
        hub = request.getfixturevalue("hub")
        publish_stand_ins(hub, tmp_path / "published", with_weights="torch" in present)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for needs, code in blocks_of(page):
        if needs not in present:
            continue
        if not code.startswith(">>>"):
            exec(code, names)
            continue
        block = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
        report = []
        assert not runner.run(block, out=report.append, clear_globs=False).failed, "".join(report)
        names = block.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(`+)[^\n]*?\1", "", read(page))
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page_and_the_command_that_ci_runs():
    readme = read(PAGES[0])
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []
    assert read(ROOT / ".ci/run").splitlines()[-1] in readme.splitlines()


def test_the_api_reference_is_current_and_whole():
    page = read(ROOT / "docs/api.md")
    built = runpy.run_path(str(ROOT / "tools/build_api.py"))["build"]()
    assert page == built, "Run python tools/build_api.py."
    public = {*extra_tokenizers.__all__, *MODELS, "ChineseBertPreTrainedModel"} - {"__version__"}
    assert {*re.findall("### `(.*)`", page)} == public
