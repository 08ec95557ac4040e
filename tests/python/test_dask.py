import os
import pickle
import signal

import dask.array as da
import numpy as np
import pytest
import streampca.dask
from distributed import Client, LocalCluster
from streampca import IncrementalPCA


@pytest.mark.parametrize("scheduler", ["synchronous", "threads", "processes"])
def test_ragged_empty_and_column_split_chunks(X, scheduler):
    array = da.from_array(X, chunks=((0, 1, 700, 0, 0, 799), (2, 4)))
    pca, expected = IncrementalPCA(3, half_life=900), IncrementalPCA(3, half_life=900).fit(X)
    assert streampca.dask.fit(pca, array, scheduler=scheduler) is pca
    np.testing.assert_allclose(pca.singular_values_, expected.singular_values_, rtol=1e-12)
    scores = streampca.dask.transform(pca, array)
    np.testing.assert_allclose(scores.compute(scheduler=scheduler), expected.transform(X), atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"solver": "truncated", "extra_components": 1}])
def test_shards_that_are_pickled_on_their_way_give_the_same_bits(X, options):
    def pickling_scheduler(graph, keys, **_):
        def run(key):
            task = dict(graph.__dask_graph__())[key]
            inputs = {name: run(name) for name in getattr(task, "dependencies", ())}
            return pickle.loads(pickle.dumps(task(inputs) if callable(task) else task))

        return [run(key) for key in keys]

    array = da.from_array(X, chunks=((0, 4, 3, 693, 800), 6))
    direct, moved = (
        streampca.dask.fit(IncrementalPCA(2, **options), array, scheduler=scheduler)
        for scheduler in ("synchronous", pickling_scheduler)
    )
    np.testing.assert_array_equal(moved.components_, direct.components_)


def test_killing_a_worker_does_not_change_the_answer(X, tmp_path):
    array, marker = da.from_array(X, chunks=(100, 6)), tmp_path / "killed"

    def die_once(rows, block_id=None):
        if block_id == (9, 0) and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

    expected = streampca.dask.fit(IncrementalPCA(3), array, scheduler="synchronous")
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        pca = streampca.dask.fit(IncrementalPCA(3), array.map_blocks(die_once, meta=array._meta))
    assert marker.exists()
    assert pca.n_samples_seen_ == len(X)
    np.testing.assert_allclose(pca.components_, expected.components_, atol=1e-13)
