"""Build docs/api.md from the docstrings: python tools/build_api.py

It reads the source and imports nothing, so the page is the same with any libraries installed.
"""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/api.md"
INTRODUCTION = """# API reference

<!-- Built from the docstrings by tools/build_api.py. Change those, and run it. -->

Import everything here from `extra_tokenizers`. The classes also have all the methods of the
transformers classes that they extend. The models need the `train` extra.
"""
SECTIONS = {
    "Tokenizers": "Tokenizer|TokenOutput|encode_dataset",
    "Collators": "DataCollator|Field",
    "Labels and spans": "_entities|_questions|_answers|_metrics|_labels|^(Label|Entity|Answer)$",
    "Spelling": "SpellingCorrector|^Correction$|^Edit$",
    "Serving": "ExportedModel",
    "Configurations": "Config",
    "Models": "Model|ChineseBertFor",
}
# These only steer transformers, and are not for users to call.
HIDDEN = ("convert_to_native_format", "get_config_dict", "register_for_auto_class")
NAMED_DEFAULT = re.compile(r"(?<==)(?:\w+\.)?([A-Z_]{2,})\b")


def parse(module):
    return ast.parse((ROOT / "src" / f"{module.replace('.', '/')}.py").read_bytes())


def definition(module, name):
    """The last of that name, since overloads come first."""
    nodes = reversed(parse(module).body)
    return next((node for node in nodes if getattr(node, "name", "") == name), None)


def public_definitions():
    """The classes and functions that `__init__.py` imports."""
    top = parse("extra_tokenizers.__init__").body
    for node in (node for each in top if not hasattr(each, "name") for node in ast.walk(each)):
        module = node.module if isinstance(node, ast.ImportFrom) else ""
        if (ROOT / "src" / f"{module.replace('.', '/')}.py").is_file():
            yield from filter(None, (definition(node.module, alias.name) for alias in node.names))


def value_of(constant):
    """The source of a module-level constant's value."""
    files = (ROOT / "src").rglob("*.py")
    pattern = re.compile(rf"(?m)^{constant} = (.+)")
    (value,) = {value for file in files for value in pattern.findall(file.read_text("utf-8"))}
    return repr(ast.literal_eval(value))


def signature(name, function):
    """The call, without annotations or `self`, and with the values of named defaults."""
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = re.sub("^(self|cls)(, |$)", "", ast.unparse(function.args))
    return f"{name}({NAMED_DEFAULT.sub(lambda match: value_of(match[1]), arguments)})"


def markdown(node):
    """A docstring, with its arguments as a list and its doctests as code."""
    text, _, arguments = ast.get_docstring(node).partition("\n\nArgs:\n")
    text = re.sub(r"(?m)^>>>.*(\n.+)*", lambda match: f"```\n{match[0]}\n```", text)
    arguments = re.sub(r"(?m)^    (\S+): ", r"- `\1`: ", arguments).replace("\n        ", "\n  ")
    return "\n\n".join(filter(None, (text, arguments)))


def methods(node):
    for method in node.body:
        name = getattr(method, "name", "_")
        is_public = name == "__call__" or not name.startswith("_")
        if is_public and name not in HIDDEN and ast.get_docstring(method):
            is_property = "property" in map(ast.unparse, method.decorator_list)
            yield f"**`{name if is_property else signature(name, method)}`**\n\n{markdown(method)}"


def entry(node):
    yield f"### `{node.name}`"
    is_class = isinstance(node, ast.ClassDef)
    made_by = (each for each in node.body if getattr(each, "name", "") == "__init__")
    if function := next(made_by, None) if is_class else node:
        yield f"`{signature(node.name, function)}`"
    yield markdown(node)
    if is_class:
        yield from methods(node)


def build():
    nodes, parts = [*public_definitions()], [INTRODUCTION.strip()]
    for title, pattern in SECTIONS.items():
        parts.append(f"## {title}")
        for node in [node for node in nodes if re.search(pattern, node.name)]:
            nodes.remove(node)
            parts += entry(node)
    if nodes:
        raise SystemExit(f"{nodes[0].name} belongs in none of SECTIONS.")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_bytes(build().encode())
