"""Runs the benchmarks, or the named parts, and prints Markdown tables. Use `./dev bench`."""

import importlib
import os
import sys
import warnings
from pathlib import Path

PARTS = (
    "untuned",
    "workloads",
    "refining",
    "sparse_rows",
    "sweep",
    "online",
    "fresh",
    "plants",
    "sources",
    "command",
    "scaling",
    "accuracy",
    "heuristics",
)


def main() -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # Like kernels for all: an OpenBLAS that is older than the processor would fall back to SSE.
    if (cpu := Path("/proc/cpuinfo")).exists() and "avx512vl" in cpu.read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    import faiss
    import sklearn
    import streampca
    from threadpoolctl import threadpool_info

    kernels = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    print(f"streampca: {streampca.kernel_target()}, {streampca.backend()}")
    print(f"scikit-learn {sklearn.__version__}, faiss {faiss.__version__}: {', '.join(sorted(kernels))}")
    warnings.filterwarnings("ignore", module="sklearn")  # it divides by zero after a first batch of one row
    warnings.filterwarnings("ignore", "The components have not converged")  # the tables show the errors
    for part in sys.argv[1:] or PARTS:
        if part not in PARTS:
            sys.exit(f"unknown part {part}; the parts are {', '.join(PARTS)}")
        importlib.import_module(part).run()


if __name__ == "__main__":
    main()
