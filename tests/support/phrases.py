"""Finds the English that the catalogues must translate."""

import ast
from pathlib import Path

from jinja2 import Environment, nodes

import gabp

SOURCE = Path(gabp.__file__).parent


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
