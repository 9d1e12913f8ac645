"""The examples' one reader, for tables, tagged sentences, questions and plain text.

A file as people save it gives what a clean one does. Where that cannot be known, the script stops
with a message that names the file, the line and the cause.
"""

import csv
import json
import re
import sys
import unicodedata
from pathlib import Path

_DELIMITERS = "\t,;|"
_TAG = re.compile(r"O|([BIMES])[-_](\S+)", re.IGNORECASE)
_NO_VALUE = re.compile(r"nan|n/a|na|null|#[a-z/0]+[!?]|#n/a|[-?]+")
_COLUMN_NAME = re.compile(r"#?[A-Za-z_][\w .-]{0,30}", re.ASCII)
_CHAR_AND_POSITION = re.compile(r"(.\D*)\d+", re.DOTALL)


def refuse(path, line, cause):
    raise SystemExit(f"{path}, line {line}: {cause}")


def read_lines(path):
    """The lines of a UTF-8 file, whatever ends them."""
    try:
        return Path(path).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        refuse(path, line, "this is not UTF-8. Save the file with that encoding.")
    except OSError as error:
        raise SystemExit(f"{path}: {error.strerror}.") from None


def read_texts(path):
    """One text on each line."""
    texts = [line.strip() for line in read_lines(path) if line.strip()]
    return texts or refuse(path, 1, "the file is empty.")


def read_table(path, required, optional=(), columns=None, default=None):
    """The wanted columns, as lists of strings by name, and under `line` where each row starts.

    `columns` names the columns, in place of any header. `default` names those of a file that has
    none. A header may follow a title.
    """
    lines = read_lines(path)
    header = None if columns else _find_header(lines, required)
    if header:
        names, start, delimiter = header
    elif columns := columns or default:
        names, start = [*map(_name, columns)], 0
        if absent := [name for name in required if _name(name) not in names]:
            raise SystemExit(f"--columns must include {absent[0]}.")
        # Commas are common inside texts, so they separate only where nothing else does.
        filled = [line for line in lines if line.strip()]
        common = (d for d in "\t;|," if 2 * sum(d in line for line in filled) > len(filled))
        delimiter = next(common, "\t") if len(names) > 1 else "\t"
    else:
        cause = f"no header names the columns {', '.join(required)}."
        refuse(path, 1, f"{cause} The file starts {lines[0][:60]!r}.")

    wanted = {name: _name(name) for name in (*required, *optional) if _name(name) in names}
    if twice := [name for name in wanted if names.count(wanted[name]) > 1]:
        refuse(path, start + 1, f"two columns are called {twice[0]}.")
    table = {name: [] for name in (*wanted, "line")}
    for line, cells in _split_rows(lines, start, delimiter, len(names)):
        if not cells or [*map(_name, cells)] == names:
            continue
        row = dict(zip(names, cells, strict=False))
        empty = [name for name in wanted if not row.get(wanted[name])]
        if empty or len(cells) > len(names):
            refuse(
                path,
                line,
                f"expected {len(names)} columns ({', '.join(names)}), but found "
                + (f"no {empty[0]} in" if empty else f"{len(cells)} in")
                + f" {lines[line - 1][:60]!r}. Remove a title or a note, and quote a text that "
                f"holds {delimiter!r}.",
            )
        for name in wanted:
            table[name].append(row[wanted[name]])
        table["line"].append(line)
    if not table["line"]:
        refuse(path, start + 1, "the file has no rows of data.")
    return table if header else _without_header(path, table)


def read_pairs(path):
    """Wrong and right sentences. Pairs of unequal length are skipped, and counted."""
    table = read_table(path, ["source", "target"], default=["source", "target"])
    rows = [*zip(*table.values(), strict=True)]
    pairs = [(source, target) for source, target, _ in rows if len(source) == len(target)]
    if skipped := [line for source, target, line in rows if len(source) != len(target)]:
        count = f"{len(skipped)} of {len(rows)} pairs differ in length, and are skipped"
        print(f"{path}: {count}. The first is on line {skipped[0]}.", file=sys.stderr)
    return pairs or refuse(path, skipped[0], "no pair has two sentences of one length.")


def label_names(tables):
    """The classes of tables given by path. A likely typo is refused, not made a class."""
    spellings, places = {}, {}
    for path, table in tables.items():
        for label, line in zip(table["label"], table["line"], strict=True):
            key = re.sub(r"[.,]0+$", "", unicodedata.normalize("NFKC", label).casefold())
            if (other := spellings.setdefault(key, label)) != label:
                refuse(path, line, f"the label {label!r} is also spelled {other!r}. Use one.")
            places.setdefault(key, (path, line))
    words = [key for key in spellings if not re.fullmatch(r"[-+]?[\d.]+", key)]
    for key in words:
        if _NO_VALUE.fullmatch(key):
            refuse(*places[key], f"{spellings[key]!r} marks a missing label. Remove the row.")
        if 2 * len(words) < len(spellings):
            refuse(*places[key], f"the label {spellings[key]!r} is no number, unlike the others.")
    return sorted(spellings.values())


def read_tagged(path):
    """Sentences in CoNLL's layout, as lists of characters and their BIO tags.

    A line has a token first and its tag last, and a blank line ends a sentence. A word's tag is
    spread over its characters. Weibo NER's digit after each character is dropped.
    """
    sentences = [[]]
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip() or line.startswith("-DOCSTART-"):
            sentences.append([])
            continue
        *tokens, tag = re.split(r"[ \t]+", line.rstrip().lstrip(" \t"))
        if not tokens and line[0] == " " and "\t" in line:
            tokens = [" "]  # The token is a space.
        if not (tokens and (match := _TAG.fullmatch(tag))):
            refuse(
                path, number, f"expected a token, then O or a tag like B-LOC, not {line[:60]!r}."
            )
        sentences[-1].append((tokens[0], match[1] and match[1].upper(), match[2]))
    tokens = [token for sentence in sentences for token, *_ in sentence]
    if not tokens:
        refuse(path, 1, "the file is empty.")
    numbered = 2 * sum(bool(_CHAR_AND_POSITION.fullmatch(token)) for token in tokens) > len(tokens)

    table = {"chars": [], "tags": []}
    for sentence in filter(None, sentences):
        chars, tags, has_ended = [], [], False
        for token, place, kind in sentence:
            word = (
                match[1] if numbered and (match := _CHAR_AND_POSITION.fullmatch(token)) else token
            )
            starts, has_ended = place in ("B", "S") or has_ended, place in ("E", "S")
            first = "O" if not place else f"B-{kind}" if starts else f"I-{kind}"
            chars += word
            tags += [first, *[f"I-{kind}" if place else "O"] * (len(word) - 1)]
        table["chars"].append(chars)
        table["tags"].append(tags)
    return table


def read_questions(path):
    """A file in SQuAD's layout, as the rows of the `squad` dataset."""
    try:
        return [
            {
                "question": qa["question"],
                "context": paragraph["context"],
                "answers": _answers_of(qa),
            }
            for article in json.loads("\n".join(read_lines(path)))["data"]
            for paragraph in article["paragraphs"]
            for qa in paragraph["qas"]
        ]
    except json.JSONDecodeError as error:
        refuse(path, error.lineno, f"this is not valid JSON: {error.msg}.")
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        raise SystemExit(f"{path} is not in SQuAD's layout: {error!r}.") from None


def _answers_of(qa):
    """A question's answers. DuReader gives an unanswerable question one with an empty text."""
    answers = [answer for answer in qa["answers"] if str(answer["text"]).strip()]
    return {
        "text": [str(answer["text"]) for answer in answers],
        "answer_start": [int(answer["answer_start"]) for answer in answers],
    }


def _name(cell):
    """`" Text A "` and `text_a` are the same column."""
    return re.sub(r"[\s-]+", "_", cell.strip().strip("\"'").strip().casefold())


def _without_header(path, table):
    """The table without a first row that names its columns differently from `--columns`."""
    first, *others = zip(*(table[name] for name in table if name != "line"), strict=True)
    if not others:
        return table
    texts = [row for row in others if not "".join(row).isascii()]
    if all(map(_COLUMN_NAME.fullmatch, first)) and 2 * len(texts) > len(others):
        print(f"{path}, line {table['line'][0]}: skipped as a header.", file=sys.stderr)
        return {name: values[1:] for name, values in table.items()}
    label, *labels = table.get("label", [""])
    is_rare = label not in labels and len({*labels}) < len(labels)
    if is_rare and not re.fullmatch(r"[-+]?[\d.]+", label):
        cause = f"this looks like a header, since no other row has the label {label!r}."
        refuse(path, table["line"][0], f"{cause} Remove it, or if it is data, move it down.")
    return table


def _find_header(lines, required):
    """The columns' names, the index of the line that gives them, and the delimiter. Or None."""
    for index, line in enumerate(lines[:20]):
        for delimiter in _DELIMITERS:
            names = [*map(_name, line.rstrip().rstrip(delimiter).split(delimiter))]
            if {*map(_name, required)} <= {*names}:
                return names, index, delimiter
    return None


def _split_rows(lines, start, delimiter, width):
    """Each row's line number and cells, without blanks around them or empty cells at the end."""
    lines = lines[start:]
    rows = [(number, line.split(delimiter)) for number, line in enumerate(lines, start + 1)]
    for number, cells in _unquoted(lines, start, delimiter, width) or rows:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _unquoted(lines, start, delimiter, width):
    """The rows if a spreadsheet has quoted them, or None if the quotes are part of the texts."""
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, strict=True, skipinitialspace=True)
    rows, number = [], start + 1
    try:
        for cells in reader:
            rows.append((number, cells))
            number = start + reader.line_num + 1
    except csv.Error:
        return None
    if delimiter != "\t":
        return rows
    # Most tab-separated corpora quote nothing, and a text may well start or end with a quote.
    filled = [line for line in lines if line.strip()]
    if len(rows) < len(lines):
        return None if all(line.count("\t") >= width - 1 for line in filled) else rows
    if all(line.startswith('"') or '\t"' in line for line in filled[1:] or filled):
        return rows
    needed = any('""' in line or line.count("\t") >= width for line in filled if '"' in line)
    return rows if needed else None
