"""Alarm rates on a simulated plant, a real pump and made-up sensors. The plants' data is not bundled."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import ROOT, Array, row, table
from scipy.signal import lfilter
from streampca import AdaptiveMonitor, IncrementalPCA, Monitor, plots

#: From rows and the number of them that are known to be normal, to an alarm flag for each of the others.
Method = Callable[[Array, int], Array]


def trained(X: Array, normal: int) -> Array:
    return Monitor.trained_on(X[:normal]).check(X[normal:]).alarm


def adaptive(X: Array, normal: int) -> Array:
    live = AdaptiveMonitor(warmup=normal)
    return np.array([live.step(readings).alarm for readings in X])[normal:]


def textbook(X: Array, normal: int) -> Array:
    return Monitor(IncrementalPCA(0.9, standardize=True).fit(X[:normal])).check(X[normal:]).alarm


@cache
def simulated_run(folder: str, fault: int) -> Array:
    """500 normal rows, and then 960 in which the fault begins after the 160th."""
    return np.vstack([np.loadtxt(f"{folder}/d00.dat").T, np.loadtxt(f"{folder}/d{fault:02}_te.dat")])


def tennessee_eastman(method: Method, folder: str) -> tuple[float, float]:
    """False alarms, and the mean detection rate of faults 1 to 15."""
    detected = [method(simulated_run(folder, fault), 500)[160:].mean() for fault in range(1, 16)]
    return method(simulated_run(folder, 0), 500).mean(), float(np.mean(detected))


def closed_valves(method: Method, folder: str) -> tuple[float, float]:
    """F1 and false alarms over all of SKAB's valve1 runs."""
    files = [*Path(folder).glob("valve1-*.csv"), *Path(folder).glob("valve1/*.csv")]
    runs = [pd.read_csv(file, sep=";", index_col=0) for file in files]
    alarms = np.concatenate([method(run.to_numpy()[:, :8], 400) for run in runs])
    faulty = np.concatenate([run["anomaly"].to_numpy()[400:] == 1 for run in runs])
    return 2 * alarms[faulty].sum() / (alarms.sum() + faulty.sum()), alarms[~faulty].mean()


def healthy_pump(method: Method, folder: str) -> Array:
    """False alarms in SKAB's anomaly-free run, begun at each of its first eight thousands of rows."""
    X = pd.read_csv(next(Path(folder).rglob("anomaly-free.csv")), sep=";", index_col=0).to_numpy()
    return np.array([method(X[1000 * start :], 500).mean() for start in range(8)])


def autoregressive(n: int, d: int, phi: float, seed: int) -> Array:
    return lfilter([1], [1, -phi], np.random.default_rng(seed).standard_normal((n + 500, d)), axis=0)[500:]


def draw_a_fault(folder: str) -> None:
    X = simulated_run(folder, 11)
    ax = plt.subplots(figsize=(7, 2.8), layout="constrained")[1]
    plots.index_chart(Monitor.trained_on(X[:500]).check(X[500:1000]), ax).axvline(
        160, color="gray", linewidth=1
    )
    ax.figure.savefig(ROOT / "docs/images/fault.png", dpi=110)


def run() -> None:
    methods = (trained, adaptive, textbook)
    table("Alarms", "", "Trained", "Adaptive", "Textbook")
    if folder := os.environ.get("TENNESSEE_EASTMAN"):
        draw_a_fault(folder)
        rates = [tennessee_eastman(method, folder) for method in methods]
        row("Tennessee Eastman: false alarms; detection", *(f"{a:.1%}; {b:.1%}" for a, b in rates))
    if folder := os.environ.get("SKAB"):
        rates = [closed_valves(method, folder) for method in methods]
        row("SKAB valve1: F1; false alarms", *(f"{a:.3f}; {b:.1%}" for a, b in rates))
        runs = [healthy_pump(method, folder) for method in methods]
        row("SKAB anomaly-free: mean; worst start", *(f"{r.mean():.1%}; {r.max():.1%}" for r in runs))
    for d, phi in [*((d, phi) for d in (8, 52) for phi in (0, 0.5, 0.7, 0.9, 0.99)), (200, 0.99)]:
        streams = [autoregressive(5500, d, phi, seed) for seed in range(100, 108)]
        runs = [np.array([method(X, 500).mean() for X in streams]) for method in methods]
        row(f"AR(1), d = {d}, φ = {phi}", *(f"{r.mean():.1%} ({r.min():.1%} to {r.max():.1%})" for r in runs))
