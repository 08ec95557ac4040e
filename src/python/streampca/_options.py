"""Keyword arguments to and from the library's options."""

from enum import Enum
from numbers import Integral, Real
from typing import Any, TypeVar

from . import _core

_Choice = TypeVar("_Choice", bound=Enum)

KEYWORDS = (
    "n_components",
    "variance_fraction",
    "center",
    "standardize",
    "whiten",
    "solver",
    "half_life",
    "missing",
    "extra_components",
    "block_rows",
)


def choice(kind: type[_Choice], keyword: str, value: str) -> _Choice:
    if value not in kind.__members__:
        raise _core.InvalidInput(f"{keyword} is {value!r}; it must be one of {', '.join(kind.__members__)}")
    return kind.__members__[value]


def to_options(keywords: dict[str, Any]) -> _core.Options:
    keywords = dict(keywords)
    k = keywords.get("n_components")
    if isinstance(k, Real) and not isinstance(k, Integral):
        if not 0 < float(k) < 1 or keywords.get("variance_fraction") is not None:
            raise _core.InvalidInput(
                f"n_components is {k}; it must be an int or, without variance_fraction, a share in (0, 1)"
            )
        keywords.update(n_components=None, variance_fraction=k)
    keywords["solver"] = choice(_core.Solver, "solver", keywords.get("solver", "automatic"))
    keywords["missing"] = choice(_core.Missing, "missing", keywords.get("missing", "reject"))

    options = _core.Options()
    for name, value in keywords.items():
        if name not in KEYWORDS:
            raise TypeError(f"unknown option {name!r}")
        try:
            setattr(options, name, value)
        except TypeError:
            raise _core.InvalidInput(f"{name} is {value!r}, which is of the wrong type") from None
    return options


def to_keywords(options: _core.Options) -> dict[str, Any]:
    keywords = {name: getattr(options, name) for name in KEYWORDS}
    keywords.update(solver=options.solver.name, missing=options.missing.name)
    if options.n_components is None and (options.variance_fraction or 1) < 1:
        keywords.update(n_components=options.variance_fraction, variance_fraction=None)
    return keywords
