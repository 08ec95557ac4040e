"""One estimator, one lock and one state: under threads, at a fork and at the exit."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from streampca import AdaptiveMonitor, IncrementalPCA


def at_once(*calls):
    """Whether each call succeeded, when all start together."""
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        try:
            call()
        except ValueError:
            return False
        return True

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def run_alone(script):
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("merges", [4, 2])
def test_threads_that_start_an_estimator_lose_no_rows(merges):
    rows = np.random.default_rng(0).standard_normal((1000, 300))
    shard = IncrementalPCA(5).fit(rows)
    for _ in range(20):
        total = IncrementalPCA(5)
        calls = [lambda total=total: total.merge(shard), lambda total=total: total.partial_fit(rows)]
        assert all(at_once(*[calls[0]] * merges, *[calls[1]] * (4 - merges)))
        assert total.n_samples_seen_ == 4000


def test_of_two_first_batches_with_other_names_one_is_refused(X):
    frames = [pd.DataFrame(X, columns=list(names)) for names in ("abcdef", "fedcba")]
    for _ in range(50):
        pca, live = IncrementalPCA(2), AdaptiveMonitor(2)
        taken = at_once(*[lambda pca=pca, frame=frame: pca.partial_fit(frame) for frame in frames])
        assert (sum(taken), pca.n_samples_seen_) == (1, len(X))
        assert list(pca.feature_names_in_) == list(frames[taken.index(True)])
        taken = at_once(*[lambda live=live, row=frame.iloc[0]: live.step(row) for frame in frames])
        assert sum(taken) == 1
        assert live.feature_names == list(frames[taken.index(True)])


#: Leaves a daemon thread in the middle of a first batch that never ends.
BUSY = """
import os, signal, threading, warnings
import numpy as np
from streampca import IncrementalPCA

rows = np.random.default_rng(0).standard_normal((600, 200))
reading = threading.Event()

class Endless(np.ma.MaskedArray):
    def __getitem__(self, index):
        reading.set()
        return super().__getitem__(index)

busy = IncrementalPCA(2)
threading.Thread(target=busy.partial_fit, args=[np.broadcast_to(rows[0], (10**11, 200)).view(Endless)],
                 daemon=True).start()
reading.wait()
"""


def test_first_batches_of_two_estimators_are_independent():
    run_alone(BUSY + "signal.alarm(20)\nassert IncrementalPCA(2).partial_fit(rows).n_samples_seen_ == 600")


def test_a_forked_child_can_fit_and_is_told_of_a_busy_estimator():
    run_alone(
        BUSY
        + """
import pytest
warnings.simplefilter("ignore", DeprecationWarning)
for _ in range(5):
    if os.fork() == 0:
        signal.alarm(20)
        assert IncrementalPCA(2).partial_fit(rows).n_components_ == 2
        pytest.raises(RuntimeError, busy.partial_fit, rows).match("forked")
        os._exit(0)
    assert os.wait()[1] == 0
"""
    )


def test_ctrl_c_stops_the_wait_for_another_thread():
    run_alone(
        BUSY
        + """
import pytest
signal.signal(signal.SIGALRM, signal.default_int_handler)
with pytest.raises(KeyboardInterrupt):
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    busy.partial_fit(rows)
"""
    )


def test_daemon_threads_let_the_process_exit():
    run_alone(
        BUSY
        + """
def repeat(call, given):
    call(given)
    started.wait()
    while True:
        call(given)

started, fitted = threading.Barrier(5), IncrementalPCA(2).fit(rows)
for job in [(IncrementalPCA(2).partial_fit, rows[:1]), (IncrementalPCA(2).partial_fit, rows),
            (fitted.transform, rows), (lambda X: IncrementalPCA().fit(X).components_, rows)]:
    threading.Thread(target=repeat, args=job, daemon=True).start()
started.wait()
endless = np.broadcast_to(rows[0], (10**11, 200))
threading.Thread(target=IncrementalPCA(2).fit, args=[endless], daemon=True).start()
"""
    )
