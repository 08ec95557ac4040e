"""The truncated solver's estimates, where glitches and steps change the scales under `standardize`."""

import numpy as np
import pytest
from streampca import IncrementalPCA


def disturbed_stream(seed):
    """A few sensors that only follow each other stay sound, while one or two faults hit the others."""
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers(3000, 9000), rng.integers(100, 500), rng.integers(1, 8)
    rank = rng.integers(2, 40)
    sizes = np.arange(1, rank + 1)[:, None]
    X = rng.standard_normal((n, rank)) @ (rng.standard_normal((rank, d)) * sizes ** -rng.uniform(0, 1))
    X += rng.uniform(0.1, 2) * rng.standard_normal((n, d))
    sound = rng.integers(2, 12)
    X[:, :sound] = rng.standard_normal((n, 1)) + 0.3 * rng.standard_normal((n, sound))
    X *= 10 ** rng.uniform(-2, 2, d)
    for _ in range(rng.integers(1, 3)):
        at = int(n * rng.uniform(0.2, 0.95))
        hit = np.arange(sound, d)[rng.random(d - sound) < rng.choice([0.3, 0.9, 1])]
        size = 10 ** rng.uniform(1, 5)
        if seed % 2:
            X[at, hit] = size
        else:
            X[at:, hit] += size * X[:, hit].std(axis=0)
    return X, int(k)


@pytest.mark.parametrize("seed", range(30))
def test_no_shortfall_is_far_above_the_missed_variance(seed):
    X, k = disturbed_stream(seed)
    pca = IncrementalPCA(k, standardize=True, solver="truncated").fit(X)
    truth = np.linalg.eigvalsh(np.cov(X / X.std(axis=0), rowvar=False))[::-1][:k]
    shortfall = truth - pca.explained_variance_
    assert shortfall.min() > -1e-9 * truth[0]
    assert shortfall.max() <= 3 * pca.missed_variance_ + 1e-9 * truth[0]
