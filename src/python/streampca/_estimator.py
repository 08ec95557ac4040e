"""IncrementalPCA, on scikit-learn's base classes."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Mapping
from numbers import Integral
from operator import attrgetter
from os import PathLike
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data
from tqdm.auto import tqdm

from . import _core, _metadata
from ._input import Rows, as_rows, is_plain
from ._options import KEYWORDS, to_keywords, to_options

_T = TypeVar("_T")
_Floats = NDArray[np.float64]
_keyword_values = attrgetter(*KEYWORDS)
_FLOAT32 = np.dtype(np.float32)
_first_batch = threading.Lock()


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
        "automatic" is exact for up to max(256, 16 * n_components) features.
    half_life : float or None
        A row's weight halves every this many rows.
    missing : {"reject", "skip_row", "impute"}
        What NaN means.
    extra_components, block_rows : int or None
        The truncated solver's spare rank, and the rows in each merge.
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

    n_features_in_: int
    feature_names_in_: NDArray[Any]
    metadata_: dict[str, str]
    #: A Model alone is frozen: it maps rows, but cannot learn.
    _state: _core.Estimator | _core.Model | None = None
    _state_keywords: tuple[Any, ...] = ()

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

    @property
    def components_(self) -> _Floats:
        model = self._model()
        return model.components.reshape(model.n_components, model.n_features)

    @property
    def n_samples_seen_(self) -> int:
        return self._fitted_state().n_samples_seen

    @n_samples_seen_.setter
    def n_samples_seen_(self, count: float) -> None:
        if count != self.n_samples_seen_:
            raise AttributeError("n_samples_seen_ cannot be changed; use half_life to forget old rows")

    def fit(self, X: Any, y: Any = None, *, progress: bool = False) -> IncrementalPCA:
        """Forget everything and fit the rows of X, with a progress bar if asked."""
        rows = as_rows(X)
        with tqdm(total=rows.shape[0], unit="rows", unit_scale=True, disable=not progress) as bar:
            state = self._start(rows, None, (lambda done: bar.update(done - bar.n)) if progress else None)
            bar.update(rows.shape[0] - bar.n)
        if state.n_samples_seen == 0:
            raise _core.InvalidInput(f"fit: found 0 sample(s) to use in X of shape {rows.shape}")
        self._adopt(state, X if hasattr(X, "columns") else None)
        self.batch_size_ = self.batch_size or 5 * rows.shape[1]
        return self

    def partial_fit(
        self, X: Any, y: Any = None, check_input: bool = True, *, sample_weight: ArrayLike | None = None
    ) -> IncrementalPCA:
        """Add the rows of X. `y` and `check_input` are ignored: input is always checked."""
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if self._state is None:
            with _first_batch:
                if self._state is None:
                    state = self._start(as_rows(X), weights, None)
                    if state.n_features > 0:
                        self._adopt(state, X if hasattr(X, "columns") else None)
                    return self
        self._learner().partial_fit(self._rows(X), weights, None)
        return self

    def merge(self, other: IncrementalPCA) -> IncrementalPCA:
        """Add all that `other` has seen, as if its rows followed. Options and features must agree."""
        names, other_names = self._names(), other._names()
        if names and other_names and names != other_names:
            raise _core.InvalidInput(f"merge: the feature names differ: {names} and {other_names}")
        state = self._learner()
        state.merge(other._learner())
        if state.n_features > 0:
            self._adopt(state, names=names or other_names)
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """The scores of X: float32 for float32 input, otherwise float64."""
        model, rows = self._scoring_model(), self._rows(X)
        return model.transform(rows, rows.dtype == _FLOAT32)

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """The rows that have the scores X, in the input's units."""
        model, scores = self._scoring_model(), as_rows(X)
        return model.inverse_transform(scores, scores.dtype == _FLOAT32)

    def reconstruction_error(self, X: Any) -> _Floats:
        """Per row: the squared residual, in the input's units."""
        return self._model().reconstruction_error(self._rows(X), False)[:, 0]

    def score_samples(self, X: Any) -> _Floats:
        """Per row: the log-likelihood under probabilistic PCA."""
        return self._model().score_samples(self._rows(X), False)[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())

    def get_covariance(self) -> _Floats:
        """The covariance of probabilistic PCA, in the input's units."""
        signal = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        covariance = (self.components_.T * signal) @ self.components_
        covariance[np.diag_indices_from(covariance)] += self.noise_variance_
        return covariance * np.outer(self.scale_, self.scale_)

    def get_precision(self) -> _Floats:
        """The inverse of `get_covariance()`."""
        return np.asarray(linalg.inv(self.get_covariance()))

    def truncated(self, n_components: int) -> IncrementalPCA:
        """A frozen copy with the first `n_components` components."""
        return self._frozen(self._model().truncated(n_components))

    def aligned_to(self, previous: IncrementalPCA) -> IncrementalPCA:
        """A frozen copy whose signs continue those of `previous`."""
        return self._frozen(self._model().aligned_to(previous._model()))

    def save(self, path: str | PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        """Atomically write a checkpoint that `streampca.load` and the C++ library resume from."""
        state = self._state if isinstance(self._state, _core.Model) else self._learner()
        state.save(path, _metadata.encode(metadata, self._names()))

    def save_model(self, path: str | PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        """Write the frozen model alone: small, and free of raw rows."""
        self._model().save(path, _metadata.encode(metadata, self._names()))

    def __copy__(self) -> IncrementalPCA:
        return copy.deepcopy(self)  # two estimators must never share a state that changes in place

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None and self._state.n_samples_seen > 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "reject"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _options(self) -> _core.Options:
        if self.batch_size is not None and not (
            isinstance(self.batch_size, Integral) and self.batch_size > 0
        ):
            raise _core.InvalidInput(f"batch_size is {self.batch_size!r}; it must be a positive int or None")
        return to_options(dict(zip(KEYWORDS, _keyword_values(self), strict=True)))

    def _start(
        self, rows: Rows, weights: object, progress: Callable[[int], object] | None
    ) -> _core.Estimator:
        options, n_features = self._options(), rows.shape[1]
        if n_features == 0:
            raise _core.InvalidInput(
                f"X has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required."
            )
        if (options.n_components or 0) > n_features:
            raise _core.InvalidInput(  # scikit-learn's words, which callers match
                f"n_components={options.n_components} invalid for n_features={n_features}, "
                "need more rows than columns for IncrementalPCA processing"
            )
        state = _core.Estimator(options)
        state.partial_fit(rows, weights, progress)
        return state

    def _adopt(
        self, state: _core.Estimator | _core.Model, table: Any = None, names: list[str] | None = None
    ) -> None:
        if table is not None:
            validate_data(self, table, skip_check_array=True, reset=True)
        elif names:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.n_features_in_ = state.n_features
        self._state_keywords = _keyword_values(self)
        self._state = state

    def _frozen(self, model: _core.Model) -> IncrementalPCA:
        frozen: IncrementalPCA = clone(self)
        frozen._adopt(model, names=self._names())
        return frozen

    def _names(self) -> list[str] | None:
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    def _rows(self, X: Any) -> Rows:
        if is_plain(X) and X.shape[1] == self.n_features_in_ and "feature_names_in_" not in self.__dict__:
            return X  # type: ignore[no-any-return]
        rows = as_rows(X)
        validate_data(self, X if hasattr(X, "columns") else rows, skip_check_array=True, reset=False)
        return rows

    def _fitted_state(self) -> _core.Estimator | _core.Model:
        if self._state is None:
            raise NotFittedError("This IncrementalPCA is not fitted yet; call fit or partial_fit first.")
        return self._state

    def _model(self) -> _core.Model:
        state = self._fitted_state()
        try:
            return state.model() if type(state) is _core.Estimator else state  # type: ignore[return-value]
        except _core.InvalidInput as error:
            raise NotFittedError(str(error)) from None

    def _scoring_model(self) -> _core.Model:
        model = self._model()
        if self.whiten != self._state_keywords[KEYWORDS.index("whiten")]:
            raise _core.InvalidInput("whiten has changed since the fit; set it back, or call fit again")
        return model

    def _learner(self) -> _core.Estimator:
        state = self._state
        if state is None:
            return _core.Estimator(self._options())
        if type(state) is not _core.Estimator:
            raise _core.InvalidInput("this model is frozen and cannot learn; resume from a full checkpoint")
        if _keyword_values(self) != self._state_keywords:
            difference = _core.describe_difference(state.options, self._options())
            if difference:
                raise _core.InvalidInput(
                    f"an option changed mid-stream ({difference}); set it back, or call fit"
                )
        return state


def _restore(state: _core.Estimator | _core.Model, stored: dict[bytes, bytes]) -> IncrementalPCA:
    pca = IncrementalPCA(**to_keywords(state.options))
    pca.metadata_, names = _metadata.decode(stored)
    if state.n_features > 0:
        pca._adopt(state, names=names)
    return pca


def load(path: str | PathLike[str]) -> IncrementalPCA:
    """Resume from a checkpoint. Its metadata is in `metadata_`."""
    return _restore(*_core.load(path))


def load_model(path: str | PathLike[str]) -> IncrementalPCA:
    """The frozen model in a file of any kind. It transforms and monitors, but cannot learn."""
    return _restore(*_core.load_model(path))
