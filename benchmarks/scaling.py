"""Two MPI ranks and two Dask workers against one."""

from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import numpy as np
import streampca.dask
from common import BUILD, best_of, output_of, row, table
from dask_ml.decomposition import IncrementalPCA as DaskMl
from distributed import Client, LocalCluster, wait

LOCAL_MPI = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def random_rows() -> da.Array:
    return da.random.default_rng(0).random((480_000, 784), chunks=(30_000, 784), dtype=np.float32)


def dask_rates(workers: int) -> tuple[float, float]:
    """Rows a second of streampca, and of dask-ml on the first chunks."""
    cluster = LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        wait(X := random_rows().persist())
        ours = len(X) / best_of(2, streampca.dask.fit, streampca.IncrementalPCA(50), X)
        return ours, 60_000 / best_of(2, DaskMl(n_components=50).fit, X[:60_000]) if workers == 2 else np.nan


def threaded_dask_rate(X: da.Array, workers: int) -> float:
    with dask.config.set(scheduler="threads", num_workers=workers):
        return len(X) / best_of(2, streampca.dask.fit, streampca.IncrementalPCA(50), X)


def mpi_rate(ranks: int) -> float:
    return float(
        output_of("mpirun", "-n", ranks, "--bind-to", "none", BUILD / "benchmarks/bench_mpi", **LOCAL_MPI)
    )


def unrelated_pair_rate() -> float:
    """What the machine allows: two whole jobs at once, which never talk."""
    with ThreadPoolExecutor(2) as pool:
        return 2 * min(pool.map(mpi_rate, (1, 1)))


def run() -> None:
    table(
        "Scaling out, d = 784, k = 50", "Engine", "One, rows/s", "Two, rows/s", "Two against one", "× dask-ml"
    )
    one, two, pair = np.max([(mpi_rate(1), mpi_rate(2), unrelated_pair_rate()) for _ in range(3)], axis=0)
    row("Two unrelated jobs", one, pair, pair / one, "")
    row("MPI, 400,000 rows", one, two, two / one, "")
    (one, _), (two, peer) = dask_rates(1), dask_rates(2)
    row("Dask processes, 480,000 float rows", one, two, two / one, two / peer)
    X = random_rows().persist()
    one, two = (threaded_dask_rate(X, workers) for workers in (1, 2))
    row("Dask threads, the same rows", one, two, two / one, "")
