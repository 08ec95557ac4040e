"""Seeded streams that are hard for a truncated PCA. Each function returns the rows and k."""

import numpy as np
from common import Array, fashion_mnist
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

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


def fashion_one_half_at_a_time() -> tuple[Array, int]:
    X = fashion_mnist()[:24_000]
    X[:12_000, 392:] = X[12_000:, :392] = 0
    return X, 20


def sweeping_band() -> tuple[Array, int]:
    rng = np.random.default_rng(21)
    window = np.exp(-(((np.arange(D) - np.linspace(0, D, 20_000)[:, None]) / 25) ** 2))
    return window * rng.standard_normal((20_000, D)).cumsum(axis=1) / 10, 12


def chirps() -> tuple[Array, int]:
    time = np.linspace(0, 1, 22_000 + D)
    signal = (
        np.sin(3000 * time**2)
        + 0.5 * np.sin(9000 * time**3)
        + 0.3 * np.random.default_rng(22).standard_normal(len(time))
    )
    return sliding_window_view(signal, D).copy(), 10


def two_plants_in_turn() -> tuple[Array, int]:
    return mix(
        23, *[(700, slice(150 * (i % 2), 150 * (i % 2) + 150), falling(150, 0.45)) for i in range(30)]
    ), 9


def loud_first_rows() -> tuple[Array, int]:
    return mix(24, (60, slice(0, 60), 14.0), (25_000, slice(100, 300), falling(200))), 12


def loud_last_rows() -> tuple[Array, int]:
    return mix(25, (21_000, slice(0, 200), falling(200)), (90, slice(250, 330), 9 * falling(80, 0.3))), 10


def staircase() -> tuple[Array, int]:
    return mix(26, *[(1000, slice(0, 12 * i + 12), falling(12 * i + 12, 0.5)[::-1]) for i in range(24)]), 8


def rare_words() -> tuple[Array, int]:
    rng = np.random.default_rng(27)
    rates = 8 * falling(D, 0.9) * rng.gamma(0.2, 5, (200, D))
    return np.log1p(rng.poisson(np.repeat(rates, 100, axis=0))), 15


def cauchy_glitches() -> tuple[Array, int]:
    X = mix(28, (20_000, slice(0, 180), falling(180)))
    return X + 2e-4 * np.random.default_rng(28).standard_cauchy(X.shape), 10


def repeated_rows() -> tuple[Array, int]:
    X = mix(29, (500, slice(0, 300), falling(300, 0.5)))
    return np.repeat(X, np.random.default_rng(29).geometric(1 / 40, len(X)), axis=0), 10


def drifting_units() -> tuple[Array, int]:
    X = mix(30, (20_000, slice(0, 250), falling(250, 0.4)))
    return 1e7 + X * np.exp(
        np.linspace(0, 1, len(X))[:, None] * np.random.default_rng(30).normal(0, 1, D)
    ), 10


def clusters_in_order() -> tuple[Array, int]:
    rng = np.random.default_rng(31)
    centres = np.repeat(0.25 * rng.standard_normal((120, D)), rng.integers(20, 350, 120), axis=0)
    return centres + mix(31, (len(centres), slice(0, 100), falling(100)), noise=0.3), 16


def one_component() -> tuple[Array, int]:
    return mix(
        32, (3000, slice(0, 60), np.linspace(3, 2, 60)), (30_000, slice(80, 200), 1.2 * falling(120))
    ), 1


def slow_filter() -> tuple[Array, int]:
    return lfilter([1], [1, -0.995], mix(33, (25_000, slice(0, 300), falling(300, 0.3))), axis=0), 10


def plateau() -> tuple[Array, int]:
    return mix(34, (20_000, slice(0, 80), np.linspace(1, 0.9, 80)), noise=0.1), 10


def faint_signal() -> tuple[Array, int]:
    return mix(35, (20_000, slice(0, 5), np.linspace(0.9, 0.5, 5)), noise=1), 5


def late_spikes() -> tuple[Array, int]:
    steady = slice(0, 150), falling(150, 0.5)
    X = mix(36, (20_000, *steady), (16, slice(200, 216), 30.0), (4000, *steady), noise=0.2)
    return X, 8


def sorted_categories() -> tuple[Array, int]:
    counts = np.random.default_rng(37).permutation((2500 * falling(D, 0.8)).astype(int))
    return np.repeat(np.eye(D), counts, axis=0), 12


def random_phases(seed: int) -> tuple[Array, int]:
    """A steady start, then up to four phases of random length, directions, spectrum and loudness."""
    rng = np.random.default_rng([200, seed])
    phases = [(600, slice(0, 100), falling(100))]
    for _ in range(rng.integers(1, 5)):
        n, count = int(20 * 300 ** rng.random()), int(rng.integers(5, 200))
        first = int(rng.integers(0, D - count))
        loudness = rng.lognormal(0, 0.7) * (1000 / n) ** rng.uniform(0, 0.5)
        phases.append((n, slice(first, first + count), loudness * falling(count, rng.uniform(0.1, 1))))
    return mix(200 + seed, *phases, noise=10 ** rng.uniform(-2.5, -0.7)), int(rng.integers(1, 21))


STREAMS = [
    fashion, fashion_one_half_at_a_time, sweeping_band, chirps, two_plants_in_turn, loud_first_rows,
    loud_last_rows, staircase, rare_words, cauchy_glitches, repeated_rows, drifting_units, clusters_in_order,
    one_component, slow_filter, plateau, faint_signal, late_spikes, sorted_categories,
]  # fmt: skip
