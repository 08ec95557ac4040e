"""Turns what users pass into something that the C++ library can read, without a whole copy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

#: Types that the library reads in place.
NATIVE_TYPES = frozenset(np.dtype(code) for code in "df?bhilqBHILQ")


@dataclass(frozen=True)
class Blocks:
    """Rows that are converted a block at a time."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    convert: Callable[[slice], NDArray[Any]]

    def fetch(self, first: int, count: int) -> NDArray[Any]:
        return self.convert(slice(first, first + count))


Rows: TypeAlias = NDArray[Any] | Blocks


def is_plain(X: Any) -> bool:
    """Whether X needs no preparation at all."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in NATIVE_TYPES


def as_rows(X: Any) -> Rows:
    if is_plain(X):
        return X  # type: ignore[no-any-return]
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2 and X.dtype.kind in "fiub":
        return Blocks(X.shape, X.dtype, lambda rows: np.ma.filled(X[rows].astype(np.float64), np.nan))
    if hasattr(X, "iloc") and X.ndim == 2:
        types = set(X.dtypes)
        if len(types) == 1 and types <= NATIVE_TYPES:
            return X.to_numpy()  # type: ignore[no-any-return]
        if all(column.kind in "fiub" for column in types):
            return Blocks(
                X.shape, np.dtype(float), lambda rows: X.iloc[rows].to_numpy(float, na_value=np.nan)
            )
    # The library checks the values, and can name the place of a bad one.
    array = check_array(X, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=0, input_name="X")
    if not isinstance(array, np.ndarray):  # sparse
        return Blocks(array.shape, array.dtype, lambda rows: array[rows].toarray())
    if array.dtype.kind in "mM":
        raise ValueError(f"X holds {array.dtype} values; times are not features")
    if array.dtype not in NATIVE_TYPES:
        return Blocks(array.shape, array.dtype, lambda rows: array[rows])
    return array


def as_row_or_rows(X: Any) -> Rows:
    """Like `as_rows`, but one-dimensional input is one row."""
    if type(X) is np.ndarray and X.dtype in NATIVE_TYPES:
        return X
    return as_rows(np.asanyarray(X, dtype=float)[np.newaxis] if np.ndim(X) == 1 else X)


def sensor_names(X: Any) -> list[str] | None:
    """The column names of a table, or the labels of one of its rows, if they are text."""
    labels = getattr(X, "columns", X.index if hasattr(X, "iloc") else None)
    if labels is None or not all(isinstance(label, str) for label in labels):
        return None
    return list(labels)
