"""Pickles from 0.1.0, which kept a part of what was learned beside the state."""

from typing import Any

from . import _core

_DERIVED = ("n_features_in_", "feature_names_in_", "batch_size_", "_state_keywords")


def upgraded_estimator(attributes: dict[str, Any]) -> dict[str, Any]:
    """A pickled IncrementalPCA's attributes, as this release keeps them."""
    if "_state_keywords" not in attributes:
        return attributes
    state = attributes["_state"]
    if isinstance(state, _core.Model):
        state = _core.Estimator(state)
    state.rename(tuple(map(str, attributes.get("feature_names_in_", ()))))
    return {name: value for name, value in attributes.items() if name not in _DERIVED} | {"_state": state}


def upgraded_monitor(attributes: dict[str, Any]) -> dict[str, Any]:
    """The same for an AdaptiveMonitor."""
    if "_core" not in attributes:
        return attributes
    others = dict(attributes)
    state = others.pop("_core")
    state.names = tuple(others.pop("feature_names") or ())
    return others | {"_state": state}
