"""Messages in the reader's language. Each language but English has its gettext catalogue in this folder."""

import io
from dataclasses import dataclass
from functools import cache
from gettext import GNUTranslations, NullTranslations
from importlib.resources import files
from typing import Any, Literal

from gabp.messages.message import Message, fill

Language = Literal["en", "zh"]
LANGUAGES: dict[Language, str] = {"en": "en", "zh": "zh-Hans"}  # with the tag that HTML has for each


@dataclass(frozen=True)
class Words:
    """Call it with a message, or with an id and its values. What the catalogue lacks stays as it is."""

    language: Language
    translations: NullTranslations

    @property
    def tag(self) -> str:
        return LANGUAGES[self.language]

    def __call__(self, id: str, /, **values: Any) -> str:
        message = id if isinstance(id, Message) else Message(id, **values)
        return message and fill(
            self.translations.gettext(message.id), message.values, self.translations.gettext
        )


@cache
def words(language: Language) -> Words:
    if language == "en":
        return Words(language, NullTranslations())
    from babel.messages import mofile, pofile

    with files(__package__).joinpath(f"{language}.po").open("rb") as source:
        catalogue = pofile.read_po(source)
    for message in catalogue.obsolete.values():  # Stored results may still hold these ids.
        catalogue[message.id] = message
    mofile.write_mo(compiled := io.BytesIO(), catalogue)
    return Words(language, GNUTranslations(io.BytesIO(compiled.getvalue())))
