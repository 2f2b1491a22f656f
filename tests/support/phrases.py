"""Finds the English that the catalogues must translate."""

import ast
import json
import re
from pathlib import Path

from jinja2 import Environment, nodes

import gabp

SOURCE = Path(gabp.__file__).parent
CHINESE = re.compile(r"[\u4e00-\u9fff]")


def said_in(package):
    """Each literal given to `say` in a package's code and templates."""
    phrases = set()
    for file in (SOURCE / package).rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_text("utf-8"))):
            is_say = isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] == "say"
            if is_say and isinstance(call.args[0], ast.Constant):
                phrases.add(call.args[0].value)
    for file in (SOURCE / package).rglob("*.html"):
        for call in Environment().parse(file.read_text("utf-8")).find_all(nodes.Call):
            if getattr(call.node, "name", "") == "say" and isinstance(call.args[0], nodes.Const):
                phrases.add(call.args[0].value)
    return phrases


def named_in(module):
    """The text among a module's constants."""
    values = [value for name, value in vars(module).items() if name.isupper()]
    texts = [text for value in values for text in (value.values() if isinstance(value, dict) else [value])]
    return {text for text in texts if isinstance(text, str)}


def _texts(node):
    """Text in code, with {} for each blank. Docstrings and the descriptions of fields are left out."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
    elif isinstance(node, ast.Constant):
        yield from [node.value] * isinstance(node.value, str)
    else:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        is_field = isinstance(node, ast.Call) and ast.unparse(node.func) == "Field"
        for child in () if is_docstring or is_field else ast.iter_child_nodes(node):
            yield from _texts(child)


def messages_in(file):
    """The notes and refusals that a module may give."""
    texts = (text.strip() for text in _texts(ast.parse(file.read_text("utf-8"))))
    return [text for text in texts if text.endswith((".", "?")) and re.search(r"[a-z] [a-z{]", text)]


def left_in_english(message, say):
    """The sentences of a message that `say` cannot translate."""
    translated = say.message(message)
    return [sentence for sentence in re.split(r"(?<=[.?]) ", message) if sentence in translated]


def lines_to_add(phrases, file):
    lines = "\n".join(f'{json.dumps(phrase, ensure_ascii=False)} = ""' for phrase in sorted(set(phrases)))
    advice = "Put the Chinese between the quotes; in it {0} is the first {}, {1} the second."
    return f"Add these lines to app/gabp/{file}.\n{advice}\n{lines}\n"
