"""Lays a user's overrides over a method."""

from collections.abc import Mapping
from typing import Any

from gabp.errors import InvalidInputError, unknown
from gabp.spec.base import Settings, parse
from gabp.spec.methods import DEFAULT_METHOD, METHODS, EnsembleMethod, NetworkMethod
from gabp.spec.searches import GeneticWeightSearch, HyperSearch

# The settings that have a `kind`, for which a bare word may stand.
_ROLES = {
    "scaling",
    "trainer",
    "coding",
    "shaping",
    "selection",
    "crossover",
    "mutation",
    "rates",
    "stop",
    "weight_search",
}
# The defaults that follow from another setting, and so must wait for the user's overrides.
_DERIVED = {"trainer": {"mu_decrease"}}
_SEARCHES: dict[str, type[Settings]] = {"weight_search": GeneticWeightSearch, "hyper_search": HyperSearch}


def merge_overrides(base: Any, overrides: Any, role: str = "") -> Any:
    """Return a deep merge, in which another `kind` replaces the whole subtree and a bare word names a kind.

    `role` is the name of the setting that is being merged.
    """
    if isinstance(overrides, str) and role in _ROLES:
        overrides = {"kind": overrides}
    if not isinstance(overrides, Mapping):
        return overrides
    if isinstance(base, list | tuple) and len(base) == 1:  # A single crossover or mutation is in a list.
        base = base[0]
    if not isinstance(base, Mapping) or _changes_kind(base, overrides):
        base = {}
    merged = {name: merge_overrides(base.get(name), value, name) for name, value in overrides.items()}
    return {**base, **merged}


def _changes_kind(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> bool:
    kind = base.get("kind")
    return kind is not None and overrides.get("kind", kind) != kind


def _laid_over(settings: dict[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with a layer merged in. A search that it adds starts from its own defaults."""
    added = {
        name: search().model_dump()
        for name, search in _SEARCHES.items()
        if settings.get(name, {}) is None and layer.get(name) is not None
    }
    return dict(merge_overrides(settings | added, layer))


def _given(overrides: Mapping[str, Any], *path: str) -> bool:
    """Return whether the overrides set the value at this path."""
    value: Any = overrides
    for name in path:
        value = value.get(name) if isinstance(value, Mapping) else None
    return value is not None


def _drop_settled_genes(settings: dict[str, Any], overrides: Mapping[str, Any], window_open: bool) -> None:
    """Remove, in place, each gene whose value the user has set, or which the chosen trainer lacks."""
    search = settings.get("hyper_search")
    trainer = settings.get("trainer")
    if not (isinstance(search, dict) and isinstance(search.get("genes"), dict) and isinstance(trainer, dict)):
        return
    settled = {
        "window": not window_open,
        "hidden": _given(overrides, "network", "hidden") or _given(overrides, "network", "hidden_range"),
        "momentum": _given(overrides, "trainer", "momentum") or trainer.get("kind") in ("gd", "lm", "adam"),
        "rate": _given(overrides, "trainer", "rate") or trainer.get("kind") == "lm",
    }
    for gene, is_settled in settled.items():
        if is_settled and not _given(overrides, "hyper_search", "genes", gene):
            search["genes"][gene] = None
    if search["genes"].get("window") and not window_open:
        raise InvalidInputError(
            "Only a forecast with no fixed window can search the window.",
            "overrides.hyper_search.genes.window",
        )
    if not any(search["genes"].values()):
        raise InvalidInputError(
            "These settings leave hyper_search no gene to tune. Free one, or set hyper_search to null.",
            "overrides.hyper_search",
        )


def resolve(
    name: str, overrides: Mapping[str, Any] | None = None, *, classes: bool = False, window_open: bool = True
) -> NetworkMethod | EnsembleMethod:
    """Return every setting of a named method, with the overrides laid over it.

    `classes` is true for a classifier, and `window_open` for a forecast whose window the user left free.
    """
    if name not in METHODS:
        raise unknown("method", name, METHODS, "method")
    method = METHODS[name]
    overrides = overrides or {}
    settings = method.family().model_dump(exclude=_DERIVED)
    for layer in (method.settings, method.for_classes if classes else {}):
        settings = parse(method.family, _laid_over(settings, layer)).model_dump(exclude=_DERIVED)
    if _changes_kind(settings, overrides):
        raise InvalidInputError(
            "These overrides are of another method than {name!r}.", "overrides.kind", name=name
        )
    if method.family is EnsembleMethod and overrides.get("weight_search"):
        raise InvalidInputError(
            "The method {name!r} evolves recipes and has no weight_search. Choose a method that has one,"
            " such as 'ga-bp'.",
            "overrides.weight_search",
            name=name,
        )
    settings = _laid_over(settings, overrides)
    if method.family is NetworkMethod:
        _drop_settled_genes(settings, overrides, window_open)
    resolved: NetworkMethod | EnsembleMethod = parse(method.family, settings, "overrides")
    return resolved


def described(name: str) -> dict[str, Any]:
    """Return a method with its defaults, as the API and the command list it."""
    settings = resolve(name).model_dump(mode="json")
    return {
        "name": name,
        "summary": METHODS[name].summary,
        "default": name == DEFAULT_METHOD,
        "settings": settings,
    }
