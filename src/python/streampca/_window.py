"""PCA of the latest rows."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import clone

from . import _core
from ._estimator import IncrementalPCA, frozen_from
from ._names import Names
from ._projection import Projection
from ._signals import last_step


class WindowedPCA(Projection):
    """PCA of exactly the last `n_samples_seen_` rows. Earlier ones leave no trace, however loud they were.

    Parameters
    ----------
    window : int or None
        The model is of at least this many rows, and at most one pane more. With None, `advance` closes each
        pane, and the model is of the last `panes` closed ones and the open one.
    panes : int
        Rows leave a pane at a time.

    The others are IncrementalPCA's.
    """

    _state: _core.Window

    def __init__(
        self,
        n_components: int | float | None = None,
        window: int | None = 3600,
        panes: int = 32,
        *,
        whiten: bool = False,
        variance_fraction: float | None = None,
        center: bool = True,
        standardize: bool = False,
        solver: str = "automatic",
        half_life: float | None = None,
        missing: str = "reject",
        extra_components: int | None = None,
        block_rows: int | None = None,
        precision: str = "automatic",
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.panes = panes
        self.whiten = whiten
        self.variance_fraction = variance_fraction
        self.center = center
        self.standardize = standardize
        self.solver = solver
        self.half_life = half_life
        self.missing = missing
        self.extra_components = extra_components
        self.block_rows = block_rows
        self.precision = precision
        self._state = _core.Window()

    def fit(self, X: Any, y: Any = None, *, sample_weight: ArrayLike | None = None) -> WindowedPCA:
        """Forget everything and add X."""
        state = clone(self).partial_fit(X, sample_weight=sample_weight)._state
        if state.n_samples_seen == 0:
            raise _core.InvalidInput(
                "fit: found 0 sample(s) to use in X; a row of weight zero does not count"
            )
        last_step(self._state.take, state)
        return self

    def partial_fit(self, X: Any, y: Any = None, *, sample_weight: ArrayLike | None = None) -> WindowedPCA:
        """Add the rows of X. Weights do not change how many rows the window holds."""
        last_step(*self._update(X, sample_weight))
        return self

    def advance(self) -> WindowedPCA:
        """Close the open pane, even if it is empty. It needs `window=None`."""
        last_step(self._state.advance, self)
        return self

    def _frozen(self, model: _core.Model, names: Names) -> IncrementalPCA:
        return frozen_from(model, names)
