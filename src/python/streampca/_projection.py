"""What IncrementalPCA and WindowedPCA share: a model's attributes, and the mapping of rows."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from . import _core, _metadata, _sklearn
from ._input import Rows, as_rows, as_weights
from ._names import Names, check_features, names_of
from ._sources import Piece, is_lazy, is_one_shot, pieces_of

if TYPE_CHECKING:
    from ._estimator import IncrementalPCA

_T = TypeVar("_T")
_Self = TypeVar("_Self", bound="Projection")
_Floats = NDArray[np.float64]
_FLOAT32 = np.dtype(np.float32)


class _Fitted(Generic[_T]):
    """An attribute of the current model. It can only be set to what it is, or to the part of that for the
    first components, which drops the others."""

    def __init__(self, field: str) -> None:
        self.field = field

    def __get__(self, pca: Projection | None, owner: type) -> _T:
        return self if pca is None else getattr(pca._model(), self.field)  # type: ignore[return-value]

    def __set__(self, pca: Projection, value: Any) -> None:
        now = getattr(pca._model(), self.field)
        if self.field == "n_components" and 0 < value <= now:
            pca.components_ = pca.components_[:value]
        elif "_values" in self.field or "explained" in self.field:
            if not np.array_equal(value, now[: np.size(value)]):
                raise AttributeError(_COMPUTED)
            pca.components_ = pca.components_[: np.size(value)]
        elif not np.array_equal(value, now):
            raise AttributeError(_COMPUTED)


_COMPUTED = "this attribute is computed from the rows; only components_ and mean_ can be edited"


class _Editable:
    """An array that may be assigned, or changed in place. That holds until the next update."""

    def __init__(self, is_mean: bool) -> None:
        self.is_mean = is_mean

    def __get__(self, pca: Projection | None, owner: type) -> _Floats:
        if pca is None:
            return self  # type: ignore[return-value]
        if (array := pca._state.lend(self.is_mean)) is None:
            raise pca._not_fitted()
        return array

    def __set__(self, pca: Projection, value: Any) -> None:
        if self.is_mean and np.ndim(value) == 0:  # to scikit-learn, None is no mean
            value = np.full(pca._fitted_width(), 0 if value is None else value)
        if not pca._state.assign(self.is_mean, np.asarray(value, np.float64)):
            raise pca._not_fitted()


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    components_ = _Editable(is_mean=False)
    n_components_ = _Fitted[int]("n_components")
    singular_values_ = _Fitted[_Floats]("singular_values")
    explained_variance_ = _Fitted[_Floats]("explained_variance")
    explained_variance_ratio_ = _Fitted[_Floats]("explained_variance_ratio")
    mean_ = _Editable(is_mean=True)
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
    # All that is learned, behind one lock. It is never replaced, so threads cannot each build their own.
    _state: _core.Estimator | _core.Window

    @property
    def n_samples_seen_(self) -> int:
        self._fitted_width()
        return self._state.n_samples_seen

    @n_samples_seen_.setter
    def n_samples_seen_(self, count: float) -> None:
        if count != self.n_samples_seen_:
            raise AttributeError(
                "n_samples_seen_ cannot be changed; use decay or half_life to forget old rows"
            )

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

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> NDArray[Any]:
        """Fit X and return its scores. If that is interrupted, the earlier fit stands."""
        if is_one_shot(X):
            raise _core.InvalidInput(
                "fit_transform: a stream can be read only once; call fit, and then transform"
            )
        earlier = copy.deepcopy(self._state)
        self.fit(X, y, **fit_params)
        try:
            return self.transform(X)
        except BaseException:
            self._state.take(earlier)  # type: ignore[arg-type]
            raise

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

    def aligned_to(self, previous: Projection) -> IncrementalPCA:
        """A frozen copy whose signs continue those of `previous`."""
        (model, names), (earlier, earlier_names) = self._snapshot(), previous._snapshot()
        if names and earlier_names:
            check_features(previous, earlier.n_features, earlier_names, model.n_features, names)
        return self._frozen(model.aligned_to(earlier), names)

    def to_sklearn(self) -> Any:
        """An equivalent scikit-learn IncrementalPCA; under `standardize`, a Pipeline with a scaler first."""
        return _sklearn.transformer_of(*self._snapshot())

    def save(self, path: str | PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        """Atomically write a checkpoint to resume from, bit for bit. It holds raw rows."""
        self._state.save(self, path, _metadata.encode(metadata))

    def save_model(self, path: str | PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        """Write the frozen model alone: small, and free of raw rows."""
        model, names = self._snapshot()
        model.save(path, _metadata.encode(metadata), names)

    def __copy__(self: _Self) -> _Self:
        return copy.deepcopy(self)  # two estimators must never share a state that changes in place

    def __getstate__(self) -> dict[str, Any]:
        edited = self._state.edited
        return dict(super().__getstate__()) | ({} if edited is None else {"_edited": edited})

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in attributes.items() if name != "_edited"})
        if edited := attributes.get("_edited"):
            self.components_ = edited.components.reshape(edited.n_components, -1)
            self.mean_ = edited.mean

    def __sklearn_is_fitted__(self) -> bool:
        return self._state.n_samples_seen > 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "reject"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_first_batch(self, rows: Rows) -> None:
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

    def _checked(self, piece: Piece) -> Piece:
        width, names = self._state.features
        if width == 0:
            self._check_first_batch(piece.rows)
        else:
            check_features(self, width, names, piece.rows.shape[1], piece.names)
        return piece

    def _update(self, X: Any, sample_weight: ArrayLike | None) -> tuple[Any, ...]:
        """The call that adds X, and its arguments."""
        if is_lazy(X):
            pieces = map(self._checked, pieces_of(X, sample_weight))
            return self._state.add_pieces, self, lambda: next(pieces, None)
        weights = None if sample_weight is None else as_weights(sample_weight)
        piece = self._checked(Piece(as_rows(X), weights, names_of(X)))
        return self._state.partial_fit, self, piece.rows, piece.names, weights

    def _not_fitted(self) -> Exception:
        return NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit or partial_fit first.")  # type: ignore[no-any-return]

    def _fitted_width(self) -> int:
        if width := self._state.features[0]:
            return width
        raise self._not_fitted()

    def _snapshot(self) -> tuple[_core.Model, Names]:
        """The model and its feature names, as of one moment."""
        if snapshot := self._state.snapshot(bool(self.whiten)):
            return snapshot
        raise self._not_fitted()

    def _model(self) -> _core.Model:
        return self._snapshot()[0]

    def _apply(
        self, mapping: Callable[[_core.Model, Rows, bool], NDArray[Any]], X: Any, keeps_float32: bool = False
    ) -> NDArray[Any]:
        model, names = self._snapshot()
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.dtype.char in "df"
            and not names
            and X.shape[1] == model.n_features
        ):
            return mapping(model, as_rows(X), keeps_float32 and X.dtype.char == "f")
        parts = []
        for rows, _, given_names in pieces_of(X):
            check_features(self, model.n_features, names, rows.shape[1], given_names)
            parts.append(mapping(model, rows, keeps_float32 and rows.dtype == _FLOAT32))
        if len(parts) > 1:
            return np.concatenate(parts)
        return parts[0] if parts else mapping(model, np.empty((0, model.n_features)), False)

    def _frozen(self, model: _core.Model, names: Names) -> IncrementalPCA:
        raise NotImplementedError
