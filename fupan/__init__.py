"""fupan (复盘): why a business metric moved, with every number checkable."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fupan.analysis.detect import detect
    from fupan.analysis.effect import estimate_effect
    from fupan.analysis.localize import localize

__all__ = ["detect", "estimate_effect", "localize"]

# Loaded on first use, so that `fupan --help` does not wait for NumPy and pandas.
_HOMES = {
    "detect": "fupan.analysis.detect",
    "estimate_effect": "fupan.analysis.effect",
    "localize": "fupan.analysis.localize",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fupan' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
