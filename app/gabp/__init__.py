"""Back-propagation networks trained with genetic algorithms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gabp.client import Client
    from gabp.estimator import GABPClassifier, GABPRegressor
    from gabp.health.evaluation import evaluate
    from gabp.model.exports import export
    from gabp.model.file import load_model, save_model

__version__ = "2.0.0"
__all__ = ["Client", "GABPClassifier", "GABPRegressor", "evaluate", "export", "load_model", "save_model"]

# Each is imported when first used: together they take seconds.
_MODULES = {
    "Client": "client",
    "GABPClassifier": "estimator",
    "GABPRegressor": "estimator",
    "evaluate": "health.evaluation",
    "export": "model.exports",
    "load_model": "model.file",
    "save_model": "model.file",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gabp' has no attribute {name!r}")
    return getattr(import_module(f"gabp.{_MODULES[name]}"), name)
