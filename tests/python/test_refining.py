import json
import signal
import subprocess
import time
import warnings
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import streampca
import streampca.dask
from sklearn.exceptions import ConvergenceWarning
from streampca import IncrementalPCA, InvalidInput

K = 6
TRUNCATED = ("-k", K, "--solver", "truncated")


@pytest.fixture(scope="module")
def hard():
    """Rows that one pass leaves percents off, and their variances."""
    rng = np.random.default_rng(0)
    X = np.vstack(
        [rng.standard_normal((1500, 250)) * rng.permutation(np.arange(1, 251) ** -0.15) for _ in "ab"]
    )
    return X, np.linalg.eigvalsh(np.cov(X.T))[::-1][:K]


def truncated(**options):
    return IncrementalPCA(K, solver="truncated", **options)


def error(variances, truth):
    return np.abs(np.asarray(variances) / truth - 1).max()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_fit_refines_unless_told_not_to(hard, dtype):
    X, truth = hard[0].astype(dtype), hard[1]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        pca = truncated().fit(X)
    assert error(pca.explained_variance_, truth) < 3e-4 and pca.n_passes_ > 1
    with pytest.warns(ConvergenceWarning, match="max_passes") as caught:
        once = truncated(max_passes=1).fit(X)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert error(once.explained_variance_, truth) > 3e-3 and once.n_passes_ == 1
    assert np.array_equal(once.components_, truncated().partial_fit(X).components_)
    assert IncrementalPCA(K).fit(X).n_passes_ == 1


def test_refine_takes_rows_or_a_function(hard):
    X, _ = hard
    weights = np.arange(len(X)) % 3
    expected = truncated().fit(X, sample_weight=weights)
    assert (
        error(
            expected.explained_variance_, IncrementalPCA(K).fit(np.repeat(X, weights, 0)).explained_variance_
        )
        < 3e-4
    )
    for arguments, keywords in (
        ([X], {"sample_weight": weights}),
        ([lambda: zip(np.split(X, 6), np.split(weights, 6), strict=True)], {}),
    ):
        pca = truncated().partial_fit(X, sample_weight=weights).refine(*arguments, **keywords)
        assert np.array_equal(pca.components_, expected.components_)


def test_a_refused_refinement_changes_nothing(hard):
    table = pd.DataFrame(hard[0]).add_prefix("x")
    pca = truncated().partial_fit(table)
    before = pca.components_
    for other, words in (
        (table[1:], "2999 rows"),
        (table.iloc[:, ::-1], "order"),
        (iter([table]), "only once"),
    ):
        with pytest.raises(InvalidInput, match=words):
            pca.refine(other)
    assert np.array_equal(pca.components_, before)

    def learning_meanwhile():
        pca.partial_fit(table[:1])
        return [table]

    with pytest.raises(InvalidInput, match="changed during"):
        pca.refine(learning_meanwhile)
    assert pca.n_samples_seen_ > len(table)


def test_progress_shows_the_pass(hard, capsys):
    pca = truncated().fit(hard[0], progress=True)
    assert f"pass {pca.n_passes_}" in capsys.readouterr().err


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_dask_refines(hard, scheduler):
    X, truth = hard
    options = {"tolerance": 0.05} if scheduler == "processes" else {}  # each pass starts its workers anew
    pca = streampca.dask.fit(truncated(**options), da.from_array(X, (1100, 250)), scheduler=scheduler)
    assert error(pca.explained_variance_, truth) < 3 * pca.tolerance**2 and pca.n_passes_ > 1


def test_the_command_refines_files_and_says_when_it_cannot(hard, cli, fitted):
    X, truth = hard
    np.save("a.npy", X[:2000])
    np.savetxt("b.csv.gz", X[2000:], delimiter=",")
    assert error(fitted("a.npy", "b.csv.gz", *TRUNCATED)["explained_variance"], truth) < 3e-4
    assert "converged" not in cli("fit", "a.npy", *TRUNCATED, "-o", "files").stderr
    piped = cli("fit", *TRUNCATED, "-o", "piped", stdin=Path("a.npy").read_bytes())
    assert piped.stderr.count("not converged") == 1 and "pipe" in piped.stderr
    assert (
        "--max-passes" in cli("fit", "a.npy", *TRUNCATED, "--max-passes", 1, "--resume", "-o", "once").stderr
    )
    assert cli("info", "once", "--json").stdout == cli("info", "piped", "--json").stdout
    cli("fit", "a.npy", *TRUNCATED, "--resume", "-o", "once")
    assert cli("info", "once", "--json").stdout == cli("info", "files", "--json").stdout


def test_rows_appended_to_a_refined_job_give_the_unbroken_result(hard, cli, fitted):
    lines = [",".join(f"{value:.3f}" for value in row) for row in hard[0]]
    for end in ("\n", ""):
        Path("job").unlink(missing_ok=True)
        for count in (2000, 3000):
            Path("rows.csv").write_text("\n".join(lines[:count]) + end)
            cli("fit", "rows.csv", *TRUNCATED, "--resume", "-o", "job")
        assert json.loads(cli("info", "job", "--json").stdout) == fitted("rows.csv", *TRUNCATED)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_job_that_is_killed_in_every_pass_ends_with_the_same_bits(hard, cli, command, fitted, number):
    np.save("rows.npy", hard[0])
    words = [
        "fit",
        "rows.npy",
        *map(str, TRUNCATED),
        "--resume",
        "--checkpoint-every",
        "400",
        "-q",
        "-o",
        "job",
    ]

    def written():
        return Path("job").stat().st_mtime_ns if Path("job").exists() else 0

    stops_in_further_passes = 0
    while True:
        job = subprocess.Popen([command, *words])
        for _ in range(3):
            last = written()
            while written() == last and job.poll() is None:
                time.sleep(0.0002)
        job.send_signal(number)
        if job.wait() == 0:
            break
        stops_in_further_passes += b"streampca.refinement" in Path("job").read_bytes()
    assert stops_in_further_passes > 1
    assert json.loads(cli("info", "job", "--json").stdout) == fitted("rows.npy", *TRUNCATED)
