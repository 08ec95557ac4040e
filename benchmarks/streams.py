"""Seeded streams that are hard for a truncated PCA. Each function returns the rows and k."""

import numpy as np
from common import Array, fashion_mnist

D = 420


def mix(seed: int, *phases: tuple[int, slice, Array | float], noise: float = 0.02) -> Array:
    """Phases of (rows, which directions of one random basis, their deviations)."""
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.standard_normal((D, D)))[0]
    X = np.vstack(
        [(rng.standard_normal((n, len(basis[used]))) * size) @ basis[used] for n, used, size in phases]
    )
    return X + noise * rng.standard_normal(X.shape)


def falling(count: int, power: float = 0.6) -> Array:
    return np.arange(1, count + 1) ** -power


def fashion() -> tuple[Array, int]:
    return fashion_mnist(), 50


def fashion_by_brightness() -> tuple[Array, int]:
    X = fashion_mnist()[:30_000]
    return X[np.argsort(X.sum(axis=1))], 15


def seasons() -> tuple[Array, int]:
    return mix(1, *[(1500, slice(70 * (i % 4), 70 * (i % 4) + 70), falling(70)) for i in range(16)]), 12


def many_short_regimes() -> tuple[Array, int]:
    return mix(2, *[(300, slice(10 * i, 10 * i + 10), falling(10) * (1 + i % 7 / 5)) for i in range(40)]), 8


def growing_amplitude() -> tuple[Array, int]:
    return mix(3, *[(2000, slice(25 * i, 25 * i + 120), falling(120) * 1.5**i) for i in range(10)]), 10


def fading_amplitude() -> tuple[Array, int]:
    return mix(4, *[(500 * 2**i, slice(60 * i, 60 * i + 90), falling(90) * 0.75**i) for i in range(6)]), 10


def random_walk() -> tuple[Array, int]:
    return np.cumsum(mix(5, (20_000, slice(0, 300), falling(300, 0.2))), axis=0), 10


def heavy_tails() -> tuple[Array, int]:
    X = mix(6, (25_000, slice(0, 250), falling(250, 0.4)), noise=0.1)
    return X * np.random.default_rng(6).standard_t(2.5, (len(X), 1)), 10


def scattered_spikes() -> tuple[Array, int]:
    rng = np.random.default_rng(7)
    X = mix(7, (24_000, slice(0, 150), falling(150)), noise=0.4)
    X[rng.choice(len(X), 30, replace=False)] += rng.uniform(3, 7, (30, 1)) * rng.standard_normal((30, D))
    return X, 12


def topics_in_turn() -> tuple[Array, int]:
    rng = np.random.default_rng(8)
    rates = 60 * rng.dirichlet(np.full(D, 0.05), 45)
    return rng.poisson(rates[np.sort(rng.integers(0, 45, 20_000))]).astype(float), 14


def sensors_come_online() -> tuple[Array, int]:
    X = mix(9, (20_000, slice(0, 200), falling(200)))
    return X * (np.arange(len(X))[:, None] > 40 * np.arange(D)), 10


def whisper_after_a_shout() -> tuple[Array, int]:
    return mix(10, (1200, slice(0, 150), np.linspace(12, 8, 150)), (60_000, slice(200, 206), 2.6)), 6


def jumping_mean() -> tuple[Array, int]:
    X = mix(11, (18_000, slice(0, 200), falling(200)))
    return 1e8 + X + np.repeat(0.1 * np.random.default_rng(11).standard_normal((36, D)), 500, axis=0), 10


def plateau() -> tuple[Array, int]:
    return mix(12, (20_000, slice(0, 80), np.linspace(1, 0.9, 80)), noise=0.1), 10


def faint_signal() -> tuple[Array, int]:
    return mix(13, (20_000, slice(0, 5), np.linspace(0.9, 0.5, 5)), noise=1), 5


STREAMS = [
    fashion, fashion_by_brightness, seasons, many_short_regimes, growing_amplitude, fading_amplitude,
    random_walk, heavy_tails, scattered_spikes, topics_in_turn, sensors_come_online, whisper_after_a_shout,
    jumping_mean, plateau, faint_signal,
]  # fmt: skip
