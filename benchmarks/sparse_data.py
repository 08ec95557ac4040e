"""Sparse workloads: real text, and counts like those of single cells."""

import gzip
from functools import cache

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer


@cache
def paragraphs() -> list[str]:
    """Of the GNU Collaborative International Dictionary of English, from Debian's dict-gcide."""
    with gzip.open("/usr/share/dictd/gcide.dict.dz", "rt", encoding="latin-1") as file:
        return [text for text in file.read().split("\n\n") if len(text) > 40]


def text() -> sparse.csr_matrix:
    return TfidfVectorizer(min_df=3).fit_transform(paragraphs())


def hashed_text(n: int) -> sparse.csr_matrix:
    """The first paragraphs, and the same again where there are too few."""
    X = HashingVectorizer(n_features=2**20).transform(paragraphs()[:n])
    return X[np.arange(n) % X.shape[0]]


def counts(n: int = 40_000, d: int = 20_000, factors: int = 40) -> sparse.csr_matrix:
    """log1p of Poisson counts whose log rates have a few latent factors. A tenth of them are not zero."""
    rng = np.random.default_rng(0)
    levels = rng.normal(-3.3, 1.5, d).astype(np.float32)
    loadings = (rng.standard_normal((factors, d)) * 0.3 * np.arange(1, factors + 1)[:, None] ** -0.5).astype(
        np.float32
    )
    parts = []
    for _ in range(n // 1000):
        rates = np.exp(levels + rng.standard_normal((1000, factors), np.float32) @ loadings)
        parts.append(sparse.csr_matrix(np.log1p(rng.poisson(rates), dtype=np.float32)))
    return sparse.vstack(parts, format="csr")
