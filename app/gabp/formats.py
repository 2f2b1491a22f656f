"""Every stored form has a version, and the steps that bring an earlier one up to date."""

from collections.abc import Callable
from typing import Any

from gabp.errors import InvalidInputError

Document = dict[str, Any]


def unchanged(document: Document) -> Document:
    """For a version that only allows more than the one before."""
    return document


class Format:
    """The first upgrade takes version 1 to 2. A document without a version is of version 1."""

    def __init__(self, name: str, *upgrades: Callable[[Document], Document]) -> None:
        self.name, self.upgrades, self.version = name, upgrades, len(upgrades) + 1

    def stamped(self, document: Document) -> Document:
        return {"version": self.version, **document}

    def upgraded(self, stored: Document) -> Document:
        document = dict(stored)
        if (version := document.pop("version", 1)) not in range(1, self.version + 1):
            raise InvalidInputError(
                "This {name} has version {version}, and this gabp reads versions up to {latest}. "
                "Upgrade gabp to open it.",
                name=self.name,
                version=str(version)[:20],
                latest=self.version,
            )
        for upgrade in self.upgrades[int(version) - 1 :]:
            document = upgrade(document)
        return document
