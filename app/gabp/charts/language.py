"""English text in the reader's language. A catalogue is TOML that maps the English to its translation."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Literal

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")
LONGEST_MESSAGE = 2000

_SENTENCE_ENDS = (".", "?")
_SENTENCE_BREAK = re.compile(r"(?<=[.?]) ")
_QUOTED = re.compile(r"(?<!\w)('[^']*'|\"[^\"]*\")")


class Words:
    """Call it with a phrase of ours. `message` is for sentences that other layers have already filled in."""

    def __init__(self, language: Language, catalogue: dict[str, str]) -> None:
        self.language, self.catalogue = language, catalogue
        # A key with bare braces is a pattern, and the one that says most is tried first. A pattern without a
        # full stop is a clause, which can only fill another's blank.
        keys = sorted((key for key in catalogue if "{}" in key), key=lambda key: -len(key.replace("{}", "")))
        self._patterns = [(key.split("{}"), catalogue[key]) for key in keys]

    @property
    def tag(self) -> str:
        return "zh-Hans" if self.language == "zh" else self.language

    def __call__(self, english: str, /, **values: object) -> str:
        phrase = self.catalogue.get(english, english)
        return phrase.format(**values) if values else phrase

    def message(self, english: str) -> str:
        """What the catalogue lacks stays in English."""
        if not self.catalogue or len(english) > LONGEST_MESSAGE:
            return english
        return "".join(self._sentences(english)).rstrip()

    def _sentences(self, english: str) -> Iterator[str]:
        """At each place, the shortest run of sentences that the catalogue knows."""
        sentences = _split(english)
        while sentences:
            runs = (" ".join(sentences[:length]) for length in range(1, min(len(sentences), 4) + 1))
            found = ((length, self._translate(run)) for length, run in enumerate(runs, 1))
            length, translated = next((pair for pair in found if pair[1]), (1, None))
            yield translated or f"{sentences[0]} "
            del sentences[:length]

    def _translate(self, english: str) -> str | None:
        if english in self.catalogue:
            return self.catalogue[english]
        for parts, translation in self._patterns:
            is_sentence = parts[-1].endswith(_SENTENCE_ENDS)
            if is_sentence == english.endswith(_SENTENCE_ENDS) and (blanks := _blanks(english, parts)):
                return translation.format(*map(self._blank, blanks))
        return None

    def _blank(self, text: str) -> str:
        return self._translate(text) or text


def _masked(text: str) -> str:
    """What is quoted is the user's own, and is never taken apart."""
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)


def _split(text: str) -> list[str]:
    breaks = [found.start() for found in _SENTENCE_BREAK.finditer(_masked(text))]
    return [text[start + 1 : end] for start, end in pairwise([-1, *breaks, len(text)])]


def _blanks(text: str, parts: list[str]) -> list[str] | None:
    """What stands between the parts, if the text is made of them."""
    first, *middle, last = parts
    start, end = len(first), len(text) - len(last)
    if end < start or not (text.startswith(first) and text.endswith(last)):
        return None
    masked, blanks = _masked(text), []
    for part in middle:
        if (found := masked.find(part, start, end)) < 0:
            return None
        blanks.append(text[start:found])
        start = found + len(part)
    return [*blanks, text[start:end]]


@cache
def words(language: Language, *packages: str) -> Words:
    """From the folder named after the language, in this package and in `packages`."""
    catalogue: dict[str, str] = {}
    if language != "en":
        for package in ("gabp.charts", *packages):
            for file in (files(package) / language).iterdir():
                catalogue |= tomllib.loads(file.read_text("utf-8"))
    return Words(language, catalogue)
