"""Lays a user's overrides over a method."""

from collections.abc import Mapping
from typing import Any

from gabp.errors import InvalidInputError, unknown
from gabp.spec.base import Settings, parse
from gabp.spec.methods import DEFAULT_METHOD, METHODS, EnsembleMethod, NetworkMethod
from gabp.spec.searches import GeneticWeightSearch, HyperSearch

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
_SEARCHES: dict[str, type[Settings]] = {"weight_search": GeneticWeightSearch, "hyper_search": HyperSearch}


def merge_overrides(base: Any, overrides: Any, role: str = "") -> Any:
    """A deep merge in which another `kind` replaces the whole subtree, and a bare word names a kind."""
    if isinstance(overrides, str) and role in _ROLES:
        overrides = {"kind": overrides}
    if not isinstance(overrides, Mapping):
        return overrides
    if isinstance(base, list | tuple) and len(base) == 1:
        base = base[0]
    kind = base.get("kind") if isinstance(base, Mapping) else None
    if not isinstance(base, Mapping) or (kind is not None and overrides.get("kind", kind) != kind):
        base = {}
    return {
        **base,
        **{name: merge_overrides(base.get(name), value, name) for name, value in overrides.items()},
    }


def _laid_over(settings: dict[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """A search that `layer` adds to a method starts from that search's defaults."""
    added = {
        name: search().model_dump()
        for name, search in _SEARCHES.items()
        if settings.get(name, {}) is None and layer.get(name) is not None
    }
    return dict(merge_overrides(settings | added, layer))


def _given(overrides: Mapping[str, Any], *path: str) -> bool:
    value: Any = overrides
    for name in path:
        value = value.get(name) if isinstance(value, Mapping) else None
    return value is not None


def _drop_settled_genes(settings: dict[str, Any], overrides: Mapping[str, Any], window_open: bool) -> None:
    """A method's gene gives way where the user set that value, or chose a trainer that lacks it."""
    search, trainer = settings.get("hyper_search"), settings.get("trainer")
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
    """Every setting of a method. `window_open` is true for a forecast whose window the user left free."""
    if name not in METHODS:
        raise unknown("method", name, METHODS, "method")
    method, overrides = METHODS[name], overrides or {}
    settings = method.family().model_dump()
    for layer in (method.settings, method.for_classes if classes else {}):
        settings = parse(method.family, _laid_over(settings, layer)).model_dump()
    if overrides.get("kind", settings["kind"]) != settings["kind"]:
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
    """A method with its defaults, as the API and the command list it."""
    settings = resolve(name).model_dump(mode="json")
    return {
        "name": name,
        "summary": METHODS[name].summary,
        "default": name == DEFAULT_METHOD,
        "settings": settings,
    }
