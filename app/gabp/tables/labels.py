"""Text cells as categories."""

import unicodedata
from collections import defaultdict

import numpy as np
import polars as pl

from gabp.messages.message import Message, listed
from gabp.tables.grid import Cells
from gabp.tables.names import ALWAYS_GAP, TRUTH_VALUES, clean_text, quoted
from gabp.tables.spelling import GAP, Kind, matches
from gabp.tables.table import Column

SLIP_RARITY = 5  # a spelling this many times rarer than its twin is a slip
SHORTEST_WORD = 3  # Co and CO, or a and A, are different things
MOST_CLASSES = 1000


def read_labels(cells: Cells, inferred: bool) -> tuple[Column, list[str]]:
    """Labels are sorted, so that they do not depend on the order of the rows. Slips are mended only if the
    type was `inferred`."""
    text = cells.text.clone().scatter(np.flatnonzero(cells.kinds == Kind.EMPTY.value), "")
    spellings = text.unique().sort()
    codes = text.cast(pl.Enum(spellings)).to_physical().to_numpy()
    cleaned = spellings.to_list()
    for position in np.flatnonzero(matches(spellings, "[^ -~]|^ | $")):
        cleaned[position] = clean_text(cleaned[position])

    notes: list[str] = []
    trimmed = spellings.str.strip_chars()
    gaps = matches(trimmed, ALWAYS_GAP)
    for found, decision in (
        (gaps, Message("In column {name!r}, {words} was read as a gap.")),
        (
            matches(trimmed, GAP) & ~gaps & inferred,
            Message("In column {name!r}, {words} was kept as a category (option: missing)."),
        ),
    ):
        if found.any():
            words = listed([quoted(word) for word in trimmed.filter(found).unique().sort()])
            notes.append(Message(decision, name=cells.name, words=words))
    for position in np.flatnonzero(gaps):
        cleaned[position] = ""
    # Excel writes TRUE, Python True and JSON true; a model trained on one must know the others.
    if all(label.lower() in (*TRUTH_VALUES, "") for label in cleaned):
        cleaned = [label.lower() for label in cleaned]
    if inferred and len(cleaned) <= MOST_CLASSES:
        meant, slip_notes = _slips(cells.name, cleaned, np.bincount(codes).tolist())
        cleaned = [meant.get(label, label) for label in cleaned]
        notes += slip_notes

    labels = sorted(set(cleaned) - {""})
    positions = {label: position for position, label in enumerate(labels)}
    recoded = np.array([positions.get(label, -1) for label in cleaned], np.int32)
    return Column(cells.name, "text", recoded[codes], tuple(labels)), notes


def _slips(name: str, labels: list[str], counts: list[int]) -> tuple[dict[str, str], list[str]]:
    """Rare spellings that differ from a common one in case, character width or a final full stop."""
    twins: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for label, count in zip(labels, counts, strict=True):
        if label:
            twins[unicodedata.normalize("NFKC", label).casefold().rstrip(".。")][label] += count
    meant, apart = {}, []
    for word, spellings in twins.items():
        usual = max(spellings, key=spellings.__getitem__)
        for label, count in spellings.items():
            if len(word) >= SHORTEST_WORD and count * SLIP_RARITY <= spellings[usual]:
                meant[label] = usual
            elif label != usual:
                apart.append(Message("{first} and {second}", first=quoted(label), second=quoted(usual)))
    notes: list[str] = []
    if meant:
        mended = listed(
            Message("{slip} as {usual}", slip=quoted(slip), usual=quoted(usual))
            for slip, usual in meant.items()
        )
        notes.append(
            Message(
                "Column {name!r} was read with {mended}. Set its type to text to keep them apart.",
                name=name,
                mended=mended,
            )
        )
    if apart:
        notes.append(
            Message(
                "Column {name!r} has categories that are spelled nearly alike: {items}.",
                name=name,
                items=listed(apart),
            )
        )
    return meant, notes
