"""The text of a file."""

import codecs
import re

import charset_normalizer

from gabp.errors import InvalidInputError
from gabp.messages.message import Message
from gabp.tables.names import encodable, quoted

# Latin-1 stands for cp1252, as on the web. Given cp1252 itself, the library takes some UTF-8 for it.
ENCODINGS = ["utf_8", "utf_16", "gb18030", "latin_1"]
NOT_A_TABLE = Message(
    "{subject} is not a table. Use CSV or other delimited text, xlsx, xls, ods, MAT or JSON."
)
MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table|meta|head)|%PDF-|# Created by Octave", re.IGNORECASE)
CONTROL = re.compile("[\x01-\x08\x0e-\x19\x1c-\x1f]")


def decode(data: bytes, filename: str, given: str | None) -> tuple[str, list[str]]:
    subject = quoted(filename, 100) if filename else Message("The file")
    if not (encoding := given):
        found = charset_normalizer.from_bytes(
            data, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False
        ).best()
        if found is None:
            raise InvalidInputError(NOT_A_TABLE, subject=subject)
        encoding = found.encoding.replace("latin_1", "cp1252")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(
            "Line {line} is not valid {encoding}. Set encoding, or save the file as UTF-8.",
            "encoding",
            line=line,
            encoding=quoted(encoding),
        ) from error
    except (LookupError, ValueError) as error:
        raise InvalidInputError(
            "Unknown encoding {encoding}. Try utf-8 or gbk.", "encoding", encoding=quoted(encoding)
        ) from error
    if given or "\0" in text:
        text = encodable(text).replace("\0", "")
    # Old DOS programs end a file with Ctrl-Z.
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    head = text[:10_000]
    if len(CONTROL.findall(head)) * 50 > len(head):
        raise InvalidInputError(NOT_A_TABLE, subject=subject)
    if MARKUP.match(head):
        raise InvalidInputError(
            "{subject} is a web page, XML, PDF or Octave text file. Open it and save it as xlsx or CSV, "
            "or in Octave with save -v7.",
            subject=subject,
        )
    if not text or text.isspace():
        raise InvalidInputError("{subject} is empty.", subject=subject)
    name = codecs.lookup(encoding).name
    usual = given or name == "utf-8" or (data.isascii() and b"\0" not in data)
    return text, [] if usual else [Message("The text was read as {name} (option: encoding).", name=name)]
