"""A call that Ctrl-C ends has changed nothing, whenever the signal comes."""

import signal
import sys

import numpy as np
import pytest
from scipy import sparse
from streampca import AdaptiveMonitor, IncrementalPCA, InvalidInput, Monitor, load_model

pytestmark = pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 also raises at a return")


@pytest.fixture
def alarm():
    """Sets the handler for a timer's signal."""
    previous = signal.getsignal(signal.SIGALRM)
    yield lambda handler: signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


@pytest.fixture
def completed_calls(alarm):
    """Repeats a call until a signal raises, 40 times over, and counts the calls that returned."""
    alarm(signal.default_int_handler)

    def count(call):
        completed = 0
        for delay in np.random.default_rng(0).uniform(1e-4, 3e-3, 40):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay, 1)  # again, if a finalizer swallows the first
                while True:
                    call()
                    completed += 1
            except KeyboardInterrupt:
                signal.setitimer(signal.ITIMER_REAL, 0)
        return completed

    return count


@pytest.mark.parametrize("n_rows", [1, 100, 3000])
@pytest.mark.parametrize("fitted", [False, True])
def test_partial_fit(completed_calls, n_rows, fitted):
    rows, pca = np.random.default_rng(0).standard_normal((n_rows, 100)), IncrementalPCA(1)
    if fitted:
        pca.fit(rows)
    completed = completed_calls(lambda: pca.partial_fit(rows))
    assert getattr(pca, "n_samples_seen_", 0) == (completed + fitted) * n_rows


def test_merge(completed_calls, X):
    total, shard = IncrementalPCA(2).fit(X), IncrementalPCA(2).fit(X)
    completed = completed_calls(lambda: total.merge(shard))
    assert total.n_samples_seen_ == (completed + 1) * len(X)


def test_fit(completed_calls, X):
    pca, rows = IncrementalPCA(2).fit(X), np.broadcast_to(X[0], (10**6, 6))
    completed = completed_calls(lambda: pca.fit(rows[: pca.n_samples_seen_ + 1]))
    assert pca.n_samples_seen_ == len(X) + completed


def test_fit_transform(X):
    class Interrupted(IncrementalPCA):
        def transform(self, X):
            raise KeyboardInterrupt

    pca = Interrupted(2).fit(X)
    with pytest.raises(KeyboardInterrupt):
        pca.fit_transform(X[:10])
    assert pca.n_samples_seen_ == len(X)


def test_a_signal_during_the_work_cancels_a_short_call(alarm):
    rows, pca = np.random.default_rng(0).standard_normal((3000, 1500)), IncrementalPCA(2)
    shard = IncrementalPCA(2).fit(rows[:900])
    pca.fit(rows[:900])
    alarm(signal.default_int_handler)
    for change, given in ((pca.partial_fit, rows), (pca.merge, shard)):
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 1e-4)
            change(given)
        assert pca.n_samples_seen_ == 900


def test_a_monitor_counts_only_the_checks_that_returned(completed_calls, X):
    consecutive, faults = 10**6, np.broadcast_to(X[0] + 100, (10**6, 6))
    monitor = Monitor(IncrementalPCA(2).fit(X), consecutive=consecutive)
    completed = completed_calls(lambda: monitor.check(faults[:3]))
    assert monitor.check(faults).alarm.argmax() + 1 == consecutive - 3 * completed


def test_an_adaptive_monitor_learns_only_in_the_steps_that_returned(completed_calls, X, tmp_path):
    live = AdaptiveMonitor(2, warmup=10**9)
    completed = completed_calls(lambda: live.step(X[0]))
    live.save(tmp_path / "live")
    assert load_model(tmp_path / "live").n_samples_seen_ == completed


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_handler_sees_the_state_before_the_call_and_cannot_change_it(alarm, X, form):
    pca, rows = IncrementalPCA(2).fit(X), form(np.tile(X, (20, 1)))
    seen, handled = [], []

    def handler(*_):
        seen.append((pca.n_samples_seen_ - len(X)) % rows.shape[0])
        try:
            pca.partial_fit(rows[:0])
        except InvalidInput:
            handled.append("inside")
        signal.setitimer(signal.ITIMER_REAL, 1e-3 * (len(handled) < 10 and len(seen) < 1000))

    alarm(handler)
    handler()
    while len(handled) < 10 and len(seen) < 1000:
        pca.partial_fit(rows)
    assert set(seen) == {0}
    assert len(handled) >= 10
