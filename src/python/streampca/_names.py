"""Feature names: where each kind of table keeps them, and scikit-learn's rules for matching them."""

import warnings
from typing import Any, TypeAlias

import numpy as np

from ._core import InvalidInput

#: Empty if there are none.
Names: TypeAlias = tuple[str, ...]

_MAX_LISTED = 5


def names_of(X: Any) -> Names:
    """The column names of a table, or the labels of one of its rows, unless none of them is text."""
    if type(X) is np.ndarray:
        return ()
    # The type is asked, since pandas also offers columns and labels as attributes.
    if hasattr(type(X), "column_names"):  # Arrow, whose `columns` are the values
        labels = X.column_names
    elif hasattr(type(X), "iloc") and X.ndim == 1:
        labels = X.index
    else:
        labels = getattr(X, "columns", ())
    labels = list(labels)
    return tuple(map(str, labels)) if any(isinstance(label, str) for label in labels) else ()


def _listed(title: str, names: set[str]) -> str:
    shown = sorted(names)[:_MAX_LISTED] + ["..."] * (len(names) > _MAX_LISTED)
    return f"{title}:\n" + "".join(f"- {name}\n" for name in shown) if names else ""


def check_features(owner: object, width: int, names: Names, given_width: int, given_names: Names) -> None:
    """Refuse other features than `owner` was fitted on, in scikit-learn's words, which callers match.

    Its own check does not see the names of every kind of table.
    """
    if given_width == width and given_names == names:
        return
    model = type(owner).__name__
    if given_names and not names:
        warnings.warn(f"X has feature names, but {model} was fitted without feature names", stacklevel=4)
    elif names and not given_names:
        warnings.warn(
            f"X does not have valid feature names, but {model} was fitted with feature names", stacklevel=4
        )
    elif given_names != names:
        difference = _listed("Feature names unseen at fit time", set(given_names) - set(names))
        difference += _listed(
            "Feature names seen at fit time, yet now missing", set(names) - set(given_names)
        )
        raise InvalidInput(
            "The feature names should match those that were passed during fit.\n"
            + (difference or "Feature names must be in the same order as they were in fit.\n")
        )
    if given_width != width:
        raise InvalidInput(
            f"X has {given_width} features, but {model} is expecting {width} features as input."
        )
