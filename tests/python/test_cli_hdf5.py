import gzip
import zipfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
import safetensors.numpy
from scipy import sparse
from streampca import IncrementalPCA


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "f2", ">i2", "u1", "?"])
def test_a_data_set_of_any_type_is_its_rows(fitted, X, dtype):
    X = (np.abs(X).round() % 3).astype(dtype)
    with h5py.File("rows.h5", "w") as file:
        file.create_dataset("run/rows", data=X.reshape(-1, 2, 3), chunks=(7, 1, 3), compression="gzip")
        file["labels"] = np.arange(len(X))
    expected = IncrementalPCA(2).fit(X.astype(float)).explained_variance_
    np.testing.assert_allclose(fitted("rows.h5", "-k", 2)["explained_variance"], expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_an_h5ad_matrix_is_read_with_its_names(cli, fitted, form):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.05, (900, 300)) / np.arange(1, 301)
    cells = anndata.AnnData(
        form(X), var=pd.DataFrame(index=[f"gene{j}" for j in range(300)]), obsm={"pcs": X[:, :3]}
    )
    cells.write_h5ad("cells.h5ad")
    found = fitted("cells.h5ad", "-k", 3, "--solver", "truncated", "--tolerance", 1e-5)
    np.testing.assert_allclose(
        found["explained_variance"], IncrementalPCA(3).fit(X).explained_variance_, rtol=1e-6
    )
    assert found["feature_names"] == list(cells.var_names)
    assert len(cli("transform", "state", "cells.h5ad").stdout.splitlines()) == 901
    assert fitted("cells.h5ad", "--dataset", "obsm/pcs")["n_features"] == 3


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_job_resumes_on_a_grown_matrix_and_refuses_a_changed_one(cli, X, form):
    def fit(rows, state, code=0):
        anndata.AnnData(form(rows)).write_h5ad("cells.h5ad")
        cli("fit", "cells.h5ad", "-k", 2, "--resume", "-o", state, code=code)
        return cli("info", state, "--json").stdout

    fit(X[:700], "resumed")
    assert fit(X, "resumed") == fit(X, "whole")
    fit(X[::-1], "resumed", code=6)


def test_doubts_and_damage_are_named(cli, X):
    with h5py.File("two.h5", "w") as file:
        file["train"] = file["test"] = X
        file["other"] = X[:, :2]
    whole = Path("two.h5").read_bytes()
    assert "train" in cli("fit", "two.h5", "-o", "state", code=2).stderr
    assert "no matrix" in cli("fit", "two.h5", "--dataset", "nope", "-o", "state", code=2).stderr
    assert "pipe" in cli("fit", "-o", "state", stdin=gzip.compress(whole), code=3).stderr
    Path("cut.h5").write_bytes(whole[: len(whole) // 2])
    assert "truncated" in cli("fit", "cut.h5", "-o", "state", code=3).stderr


def workbook(_, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("[Content_Types].xml", "")


@pytest.mark.parametrize(
    ("save", "name"),
    [
        (lambda X, path: pyarrow.parquet.write_table(pa.table(pd.DataFrame(X)), path), "Parquet"),
        (lambda X, path: pyarrow.feather.write_feather(pd.DataFrame(X), path), "Feather"),
        (lambda X, path: safetensors.numpy.save_file({"rows": X}, path), "safetensors"),
        (lambda X, path: np.savez(path, rows=X), ".npz"),
        (workbook, "workbook"),
    ],
)
def test_another_format_is_named_with_the_python_that_reads_it(cli, X, save, name):
    save(X, "it's.npz")
    message = cli("fit", "it's.npz", "-o", "state", code=3).stderr
    assert name in message
    if name != "workbook":
        line = message.split("In Python: ")[1].replace("(10)", "(2)")
        modules = {module: __import__(module) for module in ("streampca", "pyarrow", "safetensors", "numpy")}
        __import__("pyarrow.dataset")
        assert eval(line, modules | {"NAME": "rows"}).n_samples_seen_ == len(X)
