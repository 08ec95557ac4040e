"""IncrementalPCA, on scikit-learn's base classes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from numbers import Integral
from os import PathLike
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.exceptions import NotFittedError

from . import _core, _metadata, _pickles
from ._input import Rows, as_rows, as_weights, is_backed_sparse, pieces_of, weighted_pieces, with_enough_rows
from ._names import Names, check_features, names_of
from ._refining import pass_progress, warn_unless_converged
from ._signals import last_step

_T = TypeVar("_T")
_Floats = NDArray[np.float64]
_FLOAT32 = np.dtype(np.float32)
_NOT_FITTED = "This IncrementalPCA is not fitted yet; call fit or partial_fit first."


class _Fitted(Generic[_T]):
    """A read-only attribute of the current model."""

    def __init__(self, field: str) -> None:
        self.field = field

    def __get__(self, pca: IncrementalPCA | None, owner: type) -> _T:
        return self if pca is None else getattr(pca._model(), self.field)  # type: ignore[return-value]

    def __set__(self, pca: IncrementalPCA, value: _T) -> None:
        raise AttributeError("fitted attributes are computed from the rows and cannot be set")


class IncrementalPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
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

    n_components_ = _Fitted[int]("n_components")
    singular_values_ = _Fitted[_Floats]("singular_values")
    explained_variance_ = _Fitted[_Floats]("explained_variance")
    explained_variance_ratio_ = _Fitted[_Floats]("explained_variance_ratio")
    mean_ = _Fitted[_Floats]("mean")
    var_ = _Fitted[_Floats]("variance")
    scale_ = _Fitted[_Floats]("scale")
    total_variance_ = _Fitted[float]("total_variance")
    noise_variance_ = _Fitted[float]("noise_variance")
    is_exact_ = _Fitted[bool]("is_exact")
    component_errors_ = _Fitted[_Floats]("component_errors")
    training_errors_ = _Fitted[_Floats]("training_errors")
    missed_variance_ = _Fitted[float]("missed_variance")
    _n_features_out = n_components_

    metadata_: dict[str, str]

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
        # All that is learned, behind one lock. It is never replaced, so threads cannot each build their own.
        self._state = _core.Estimator()

    @property
    def components_(self) -> _Floats:
        model = self._model()
        return model.components.reshape(model.n_components, model.n_features)

    @property
    def n_samples_seen_(self) -> int:
        self._fitted_width()
        return self._state.n_samples_seen

    @n_samples_seen_.setter
    def n_samples_seen_(self, count: float) -> None:
        if count != self.n_samples_seen_:
            raise AttributeError("n_samples_seen_ cannot be changed; use half_life to forget old rows")

    @property
    def n_passes_(self) -> int:
        self._fitted_width()
        if passes := self._state.n_passes:
            return passes
        raise AttributeError("a frozen model has no n_passes_")

    @property
    def n_features_in_(self) -> int:
        return self._fitted_width()

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if names := self._state.features[1]:
            return np.array(names, dtype=object)
        raise AttributeError("there is no feature_names_in_: no table with named columns was fitted")

    @feature_names_in_.setter
    def feature_names_in_(self, names: Iterable[str]) -> None:
        self._state.rename(tuple(map(str, names)))

    @feature_names_in_.deleter
    def feature_names_in_(self) -> None:
        self._state.rename(())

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
            raise _core.InvalidInput(f"fit: found 0 sample(s) to use in X of shape {np.shape(X)}{note}")
        warn_unless_converged(state, bool(self.whiten), self.tolerance, stacklevel=2)
        last_step(self._state.take, state)
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> NDArray[Any]:
        """Fit X and return its scores. If that is interrupted, the earlier fit stands."""
        earlier = copy.deepcopy(self._state)
        self.fit(X, y, **fit_params)
        try:
            return self.transform(X)
        except BaseException:
            self._state.take(earlier)
            raise

    def partial_fit(
        self, X: Any, y: Any = None, check_input: bool = True, *, sample_weight: ArrayLike | None = None
    ) -> IncrementalPCA:
        """Add the rows of X. `y` and `check_input` are ignored: input is always checked."""
        if sample_weight is None and last_step(self._state.try_array, self, X):
            return self
        if is_backed_sparse(X):
            pieces = ((as_rows(rows), weights) for rows, weights in weighted_pieces(X, sample_weight))
            last_step(self._state.add_pieces, self, lambda: next(pieces, None))
            return self
        rows, names = as_rows(X), names_of(X)
        weights = None if sample_weight is None else as_weights(sample_weight)
        width, known_names = self._state.features
        if width == 0:
            self._check_first_batch(rows)
        else:
            check_features(self, width, known_names, rows.shape[1], names)
        last_step(self._state.partial_fit, self, rows, names, weights)
        return self

    def refine(self, X: Any, *, sample_weight: ArrayLike | None = None) -> IncrementalPCA:
        """Read the fitted rows again, until a truncated model has converged. An exact one needs no pass.

        X is the rows, or a function that returns an iterable of their batches each time. There a batch with
        weights is a tuple (rows, weights). Other rows than were fitted are refused, and change nothing.
        """
        if isinstance(X, Iterator):
            raise _core.InvalidInput(
                "refine: an iterator can be read only once; pass a function that returns one"
            )
        if callable(X) and sample_weight is not None:
            raise _core.InvalidInput(
                "refine: let the function give (rows, weights) in place of sample_weight"
            )
        self._fitted_width()
        replay: Callable[[], Iterable[Any]] = X if callable(X) else lambda: weighted_pieces(X, sample_weight)
        last_step(self._state.end_refinement, *self._further_passes(replay, passes_spent=0))
        return self

    def merge(self, other: IncrementalPCA) -> IncrementalPCA:
        """Add all that `other` has seen, as if its rows followed. Options and features must agree."""
        last_step(self._state.merge, self, other._state, other)
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """The scores of X: float32 for float32 input, otherwise float64."""
        return self._apply(_core.Model.transform, X, keeps_float32=True)

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """The rows that have the scores X, in the input's units."""
        model, scores = self._model(), as_rows(X)
        return model.inverse_transform(scores, scores.dtype == _FLOAT32)

    def reconstruction_error(self, X: Any) -> _Floats:
        """Per row: the squared residual, in the input's units."""
        return self._apply(_core.Model.reconstruction_error, X)[:, 0]

    def score_samples(self, X: Any) -> _Floats:
        """Per row: the log-likelihood under probabilistic PCA."""
        return self._apply(_core.Model.score_samples, X)[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())

    def get_covariance(self) -> _Floats:
        """The covariance of probabilistic PCA, in the input's units."""
        model = self._model()
        components = model.components.reshape(model.n_components, model.n_features)
        signal = np.maximum(model.explained_variance - model.noise_variance, 0)
        covariance = (components.T * signal) @ components
        covariance[np.diag_indices_from(covariance)] += model.noise_variance
        return covariance * np.outer(model.scale, model.scale)

    def get_precision(self) -> _Floats:
        """The inverse of `get_covariance()`."""
        return np.asarray(linalg.inv(self.get_covariance()))

    def truncated(self, n_components: int) -> IncrementalPCA:
        """A frozen copy with the first `n_components` components."""
        model, names = self._snapshot()
        return self._frozen(model.truncated(n_components), names)

    def aligned_to(self, previous: IncrementalPCA) -> IncrementalPCA:
        """A frozen copy whose signs continue those of `previous`."""
        (model, names), (earlier, earlier_names) = self._snapshot(), previous._snapshot()
        if names and earlier_names:
            check_features(previous, earlier.n_features, earlier_names, model.n_features, names)
        return self._frozen(model.aligned_to(earlier), names)

    def save(self, path: str | PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        """Atomically write a checkpoint to resume from, bit for bit. It holds up to a block of raw rows."""
        self._state.save(self, path, _metadata.encode(metadata))

    def save_model(self, path: str | PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        """Write the frozen model alone: small, and free of raw rows."""
        model, names = self._snapshot()
        model.save(path, _metadata.encode(metadata), names)

    def __copy__(self) -> IncrementalPCA:
        return copy.deepcopy(self)  # two estimators must never share a state that changes in place

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        # Keywords that are newer than the pickle get their defaults.
        super().__setstate__(vars(IncrementalPCA()) | _pickles.upgraded_estimator(attributes))

    def __sklearn_is_fitted__(self) -> bool:
        return self._state.n_samples_seen > 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "reject"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_first_batch(self, rows: Rows) -> None:
        if self.batch_size is not None and not (
            isinstance(self.batch_size, Integral) and self.batch_size > 0
        ):
            raise _core.InvalidInput(f"batch_size is {self.batch_size!r}; it must be a positive int or None")
        n_features = rows.shape[1]
        if n_features == 0:
            raise _core.InvalidInput(
                f"X has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required."
            )
        if isinstance(self.n_components, Integral) and int(self.n_components) > n_features:
            raise _core.InvalidInput(  # scikit-learn's words, which callers match
                f"n_components={self.n_components} invalid for n_features={n_features}, "
                "need more rows than columns for IncrementalPCA processing"
            )

    def _fitted_aside(self, X: Any, sample_weight: ArrayLike | None, progress: bool) -> _core.Estimator:
        if is_backed_sparse(X):
            fresh = clone(self).partial_fit(X, sample_weight=sample_weight)
            if fresh._state.n_samples_seen > 0 and self.max_passes != 1:
                fresh._state.end_refinement(
                    *fresh._further_passes(lambda: weighted_pieces(X, sample_weight), 1)
                )
            return fresh._state  # type: ignore[no-any-return]
        rows, names = as_rows(X), names_of(X)
        weights = None if sample_weight is None else as_weights(sample_weight)
        self._check_first_batch(rows)
        if weights is not None and self.n_components is None:
            rows, weights = with_enough_rows(rows, weights, rows.shape[1])
        # Even a disabled bar takes a lock that all bars share.
        with pass_progress(rows.shape[0]) if progress else nullcontext() as show:
            return _core.fit_all(self, rows, names, weights, show)

    def _further_passes(
        self, replay: Callable[[], Iterable[Any]], passes_spent: int
    ) -> tuple[_core.Refinement, int]:
        refinement, version = self._state.begin_refinement(self, passes_spent)
        while not refinement.done:
            sums = refinement.next_pass()
            for batch in replay():
                self._add_to_pass(sums, batch)
            refinement.take(sums)
        return refinement, version

    def _add_to_pass(self, sums: _core.Pass, batch: Any) -> None:
        has_weights = isinstance(batch, tuple) and len(batch) == 2 and np.ndim(batch[0]) == 2
        X, weights = batch if has_weights else (batch, None)
        rows = as_rows(X)
        check_features(self, *self._state.features, rows.shape[1], names_of(X))
        sums.add(rows, None if weights is None else as_weights(weights))

    def _fitted_width(self) -> int:
        if width := self._state.features[0]:
            return width
        raise NotFittedError(_NOT_FITTED)

    def _snapshot(self) -> tuple[_core.Model, Names]:
        """The model and its feature names, as of one moment."""
        if snapshot := self._state.snapshot(bool(self.whiten)):
            return snapshot
        raise NotFittedError(_NOT_FITTED)

    def _model(self) -> _core.Model:
        return self._snapshot()[0]

    def _apply(
        self, mapping: Callable[[_core.Model, Rows, bool], NDArray[Any]], X: Any, keeps_float32: bool = False
    ) -> NDArray[Any]:
        plain = type(X) is np.ndarray
        if not plain and is_backed_sparse(X):
            frozen = self._frozen(*self._snapshot())
            return np.concatenate([frozen._apply(mapping, piece, keeps_float32) for _, piece in pieces_of(X)])
        (model, names), rows = self._snapshot(), as_rows(X)
        if not plain or names or rows.shape[1] != model.n_features:
            check_features(self, model.n_features, names, rows.shape[1], names_of(X))
        return mapping(model, rows, keeps_float32 and rows.dtype == _FLOAT32)

    def _frozen(self, model: _core.Model, names: Names) -> IncrementalPCA:
        frozen: IncrementalPCA = clone(self)
        frozen._state = _core.Estimator(model, names)
        return frozen


def _restore(state: _core.Estimator, keywords: dict[str, Any], stored: dict[bytes, bytes]) -> IncrementalPCA:
    pca = IncrementalPCA(**keywords)
    pca._state, pca.metadata_ = state, _metadata.decode(stored)
    return pca


def restore_frozen(model: _core.Model, names: Names, stored: dict[bytes, bytes]) -> IncrementalPCA:
    return _restore(_core.Estimator(model, names), model.keywords, stored)


def load(path: str | PathLike[str]) -> IncrementalPCA:
    """Resume from a checkpoint. Its metadata is in `metadata_`."""
    return _restore(*_core.load(path))


def load_model(path: str | PathLike[str]) -> IncrementalPCA:
    """The frozen model in a file of any kind. It transforms and monitors, but cannot learn."""
    return restore_frozen(*_core.load_model(path))
