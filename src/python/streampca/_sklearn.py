"""From and to scikit-learn's own classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._names import Names

_Floats = NDArray[np.float64]


def parts_of(fitted: Any) -> tuple[int, _Floats, _Floats, _Floats, _Floats]:
    """The count, mean, variances, components and singular values of an IncrementalPCA or a PCA."""
    check_is_fitted(fitted)
    if not hasattr(fitted, "noise_variance_"):
        raise _core.InvalidInput(
            f"from_sklearn takes an IncrementalPCA or a PCA, not a {type(fitted).__name__}"
        )
    components, values = (np.asarray(array, float) for array in (fitted.components_, fitted.singular_values_))
    if hasattr(fitted, "var_"):
        return int(fitted.n_samples_seen_), fitted.mean_, fitted.var_, components, values
    # PCA keeps only the sum of what its components leave. That is spread over the directions outside them.
    n, (k, d) = int(fitted.n_samples_), components.shape
    left = fitted.noise_variance_ * (min(n, d) - k) * (n - 1)
    outside = np.maximum(1 - (components**2).sum(axis=0), 0) / max(d - k, 1)
    return n, fitted.mean_, (values**2 @ components**2 + left * outside) / n, components, values


def transformer_of(model: _core.Model, names: Names) -> Any:
    from sklearn.decomposition import IncrementalPCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    keywords, d = model.keywords, model.n_features
    components = model.components.reshape(-1, d).copy()
    centre = model.mean * keywords["center"]
    variances = model.explained_variance.copy()
    if keywords["whiten"]:  # there a direction with no variance scores 0
        is_flat = (model.inverse_transform(np.eye(len(components)), False) == centre).all(axis=1)
        components[is_flat], variances[is_flat] = 0, 1

    pca = IncrementalPCA(len(components), whiten=keywords["whiten"])
    vars(pca).update(
        components_=components,
        n_components_=len(components),
        singular_values_=model.singular_values.copy(),
        explained_variance_=variances,
        explained_variance_ratio_=model.explained_variance_ratio.copy(),
        noise_variance_=model.noise_variance,
        mean_=np.zeros(d) if keywords["standardize"] else centre,
        var_=model.variance / model.scale**2,
        n_samples_seen_=model.n_samples_seen,
        n_features_in_=d,
    )
    first = StandardScaler() if keywords["standardize"] else pca
    if names:
        first.feature_names_in_ = np.array(names, object)
    if first is pca:
        return pca
    vars(first).update(
        mean_=centre,
        scale_=model.scale.copy(),
        var_=model.scale**2,
        n_samples_seen_=model.n_samples_seen,
        n_features_in_=d,
    )
    return make_pipeline(first, pca)
