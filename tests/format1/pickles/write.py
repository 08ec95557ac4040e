"""Wrote the pickles beside it, with streampca 0.1.0. They are never written again."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import streampca

assert streampca.__version__ == "0.1.0"
rows = np.sin(np.arange(60)[:, np.newaxis] * [1, 2, 3, 5]) * [4, 3, 2, 1]
frame = pd.DataFrame(rows, columns=list("abcd"))

monitor = streampca.AdaptiveMonitor(2, warmup=30, refresh=10)
for _, row in frame[:45].iterrows():
    monitor.step(row)

objects = {
    "unfitted": streampca.IncrementalPCA(2, standardize=True),
    "fitted": streampca.IncrementalPCA(2, whiten=True).fit(rows[:45]),
    "named": streampca.IncrementalPCA(2).partial_fit(frame[:45]),
    "frozen": streampca.IncrementalPCA(2).fit(frame[:45]).truncated(1),
    "adaptive": monitor,
}
for name, value in objects.items():
    Path(__file__).with_name(f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
