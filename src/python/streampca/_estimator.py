"""IncrementalPCA, on scikit-learn's base classes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from . import _core, _pickles, _sklearn
from ._input import Rows, as_rows, as_weights, with_enough_rows
from ._names import Names, names_of
from ._projection import Projection
from ._refining import pass_progress, warn_unless_converged
from ._signals import last_step
from ._sources import Piece, is_lazy, is_one_shot, is_pair, pieces_of


class IncrementalPCA(Projection):
    """PCA of a stream of rows, with the interface of scikit-learn's IncrementalPCA.

    Parameters
    ----------
    n_components : int, float or None
        How many components to report; a share of the variance if between 0 and 1; all if None.
    whiten : bool
        Give the scores unit variance.
    copy, batch_size
        Accepted for compatibility. Input is never modified, and the result does not depend on batches.
    variance_fraction : float or None
        Report the fewest components that explain this share, at most `n_components`.
    center, standardize : bool
        Subtract the running mean; divide by the running standard deviation.
    solver : {"automatic", "exact", "truncated"}
        "automatic" is exact for up to max(4096, 16 * n_components) features.
    half_life : float or None
        A row's weight halves every this many rows.
    missing : {"reject", "skip_row", "impute"}
        What NaN means.
    extra_components, block_rows : int or None
        The truncated solver's spare rank, and the rows in each merge.
    precision : {"automatic", "single", "double"}
        "single" keeps each variance within 1e-4 of itself, and is several times faster. "automatic" is single
        if the first batch is float32 or float16.
    tolerance : float
        `fit` and `refine` read the rows again until a truncated model's `component_errors_` are below this.
    max_passes : int or None
        The most times that one of those calls reads the rows. None allows eight further passes.
    """

    _state: _core.Estimator

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        whiten: bool = False,
        copy: bool = True,
        batch_size: int | None = None,
        variance_fraction: float | None = None,
        center: bool = True,
        standardize: bool = False,
        solver: str = "automatic",
        half_life: float | None = None,
        missing: str = "reject",
        extra_components: int | None = None,
        block_rows: int | None = None,
        precision: str = "automatic",
        tolerance: float = 1e-2,
        max_passes: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.copy = copy
        self.batch_size = batch_size
        self.variance_fraction = variance_fraction
        self.center = center
        self.standardize = standardize
        self.solver = solver
        self.half_life = half_life
        self.missing = missing
        self.extra_components = extra_components
        self.block_rows = block_rows
        self.precision = precision
        self.tolerance = tolerance
        self.max_passes = max_passes
        self._state = _core.Estimator()

    @classmethod
    def from_sklearn(cls, fitted: Any) -> IncrementalPCA:
        """Go on from a fitted IncrementalPCA or PCA of scikit-learn's. It maps rows as that does."""
        parts = _sklearn.parts_of(fitted)
        pca = cls(len(fitted.components_), whiten=bool(fitted.whiten))
        pca._state.take(
            _core.continue_fit(pca, *parts, tuple(map(str, getattr(fitted, "feature_names_in_", ()))))
        )
        signs = np.where(np.einsum("ij,ij->i", pca.components_, fitted.components_) < 0, -1, 1)
        pca.components_ *= signs[:, np.newaxis]
        return pca

    @property
    def n_passes_(self) -> int:
        self._fitted_width()
        if passes := self._state.n_passes:
            return passes
        raise AttributeError("a frozen model has no n_passes_")

    @property
    def batch_size_(self) -> int:
        width = self._fitted_width()
        return self.batch_size or 5 * width

    def fit(
        self, X: Any, y: Any = None, *, sample_weight: ArrayLike | None = None, progress: bool = False
    ) -> IncrementalPCA:
        """Forget everything and fit X, in as many passes as it takes; with a progress bar if asked."""
        state = self._fitted_aside(X, sample_weight, progress)
        if state.n_samples_seen == 0:
            note = "" if sample_weight is None else "; a row of weight zero does not count"
            shape = "" if is_lazy(X) else f" of shape {np.shape(X)}"
            raise _core.InvalidInput(f"fit: found 0 sample(s) to use in X{shape}{note}")
        warn_unless_converged(state, bool(self.whiten), self.tolerance, stacklevel=2)
        last_step(self._state.take, state)
        return self

    def partial_fit(
        self, X: Any, y: Any = None, check_input: bool = True, *, sample_weight: ArrayLike | None = None
    ) -> IncrementalPCA:
        """Add the rows of X. `y` and `check_input` are ignored: input is always checked."""
        if sample_weight is None and last_step(self._state.try_array, self, X):
            return self
        last_step(*self._update(X, sample_weight))
        return self

    def refine(self, X: Any, *, sample_weight: ArrayLike | None = None) -> IncrementalPCA:
        """Read the fitted rows again, until a truncated model has converged. An exact one needs no pass.

        X is the rows, or a function that returns an iterable of their batches each time. There a batch with
        weights is a tuple (rows, weights). Other rows than were fitted are refused, and change nothing.
        """
        if is_one_shot(X):
            raise _core.InvalidInput(
                "refine: an iterator can be read only once; pass a function that returns one"
            )
        if callable(X) and sample_weight is not None:
            raise _core.InvalidInput(
                "refine: let the function give (rows, weights) in place of sample_weight"
            )
        self._fitted_width()
        passes = self._further_passes(
            lambda: _weighted(X()) if callable(X) else pieces_of(X, sample_weight), 0
        )
        last_step(self._state.end_refinement, *passes)
        return self

    def merge(self, other: IncrementalPCA) -> IncrementalPCA:
        """Add all that `other` has seen, as if its rows followed. Options and features must agree."""
        last_step(self._state.merge, self, other._state, other)
        return self

    def decay(self, factor: float) -> IncrementalPCA:
        """Let every row so far weigh `factor` times as much: forgetting by the caller's clock."""
        last_step(self._state.decay, self, factor)
        return self

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        # Keywords that are newer than the pickle get their defaults.
        super().__setstate__(vars(IncrementalPCA()) | _pickles.upgraded_estimator(attributes))

    def _check_first_batch(self, rows: Rows) -> None:
        if self.batch_size is not None and not (
            isinstance(self.batch_size, Integral) and self.batch_size > 0
        ):
            raise _core.InvalidInput(f"batch_size is {self.batch_size!r}; it must be a positive int or None")
        super()._check_first_batch(rows)

    def _fitted_lazily(self, X: Any, sample_weight: ArrayLike | None, progress: bool) -> _core.Estimator:
        fresh: IncrementalPCA = clone(self)
        n_rows = getattr(X, "shape", [None])[0]
        with (
            pass_progress(n_rows if isinstance(n_rows, int) else None) if progress else nullcontext() as show
        ):

            def read() -> Iterator[Piece]:
                done = 0
                for piece in pieces_of(X, sample_weight):
                    yield piece
                    done += piece.rows.shape[0]
                    if show:
                        show(done)

            first = map(fresh._checked, read())
            fresh._state.add_pieces(fresh, lambda: next(first, None))
            if fresh._state.n_samples_seen > 0 and self.max_passes != 1 and not is_one_shot(X):
                # A loader may give other rows each time. Then one pass stands, with its warning.
                with nullcontext() if hasattr(X, "shape") else suppress(_core.InvalidInput):
                    fresh._state.end_refinement(*fresh._further_passes(read, 1))
        return fresh._state

    def _fitted_aside(self, X: Any, sample_weight: ArrayLike | None, progress: bool) -> _core.Estimator:
        if is_lazy(X):
            return self._fitted_lazily(X, sample_weight, progress)
        rows, names = as_rows(X), names_of(X)
        weights = None if sample_weight is None else as_weights(sample_weight)
        self._check_first_batch(rows)
        if weights is not None and self.n_components is None:
            rows, weights = with_enough_rows(rows, weights, rows.shape[1])
        # Even a disabled bar takes a lock that all bars share.
        with pass_progress(rows.shape[0]) if progress else nullcontext() as show:
            return _core.fit_all(self, rows, names, weights, show)

    def _further_passes(
        self, replay: Callable[[], Iterable[Piece]], passes_spent: int
    ) -> tuple[_core.Refinement, int]:
        refinement, version = self._state.begin_refinement(self, passes_spent)
        while not refinement.done:
            sums = refinement.next_pass()
            for piece in map(self._checked, replay()):
                sums.add(piece.rows, piece.weights)
            refinement.take(sums)
        return refinement, version

    def _frozen(self, model: _core.Model, names: Names) -> IncrementalPCA:
        frozen: IncrementalPCA = clone(self)
        frozen._state = _core.Estimator(model, names)
        return frozen


def _weighted(batches: Iterable[Any]) -> Iterator[Piece]:
    for batch in batches:
        yield from pieces_of(*batch) if is_pair(batch) else pieces_of(batch)


def frozen_from(model: _core.Model, names: Names) -> IncrementalPCA:
    return IncrementalPCA(**model.keywords)._frozen(model, names)
