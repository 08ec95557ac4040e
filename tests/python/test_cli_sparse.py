import gzip
import io
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite
from sklearn.datasets import dump_svmlight_file
from streampca import IncrementalPCA

RNG = np.random.default_rng(0)
DENSE = RNG.poisson(1.5 / np.arange(1, 161), (300, 160)) * 0.5
DENSE[[0, 7, -1]] = 0  # empty rows
DENSE[1, -1] = 1
X = sparse.csr_array(DENSE)
LABELS = np.arange(300) % 3 - 1
HEADER = "%%MatrixMarket matrix coordinate real general\n"


def libsvm(rows=X, **options):
    out = io.BytesIO()
    dump_svmlight_file(rows, LABELS[: rows.shape[0]], out, **options)
    return out.getvalue()


def market(matrix, **options):
    out = io.BytesIO()
    mmwrite(out, matrix, **options)
    return out.getvalue()


def check_variances(info, rows=DENSE):
    assert (info["n_samples_seen"], len(info["mean"])) == rows.shape
    np.testing.assert_allclose(
        info["explained_variance"], np.linalg.eigvalsh(np.cov(rows.T))[::-1][:4], rtol=1e-10
    )


SAME_MATRIX = {
    "libsvm from 0": libsvm(),
    "libsvm from 1": libsvm(zero_based=False),
    "libsvm with comments and queries": libsvm(comment="a note", query_id=np.arange(300)),
    "libsvm from Windows": b"\xef\xbb\xbf" + libsvm().replace(b"\n", b"\r\n").replace(b" ", b"\t"),
    "libsvm gzipped, with no last line end": gzip.compress(libsvm().rstrip()),
    "market by rows": market(X),
    "market by columns, gzipped": gzip.compress(market(X.tocsc())),
    "market from Windows": market(X, comment="a note").replace(b"\n", b"\r\n") + b"\r\n",
    "market as an array": market(DENSE),
}


@pytest.mark.parametrize("form", SAME_MATRIX)
def test_a_matrix_reads_the_same_however_it_was_saved(cli, fitted, write, form):
    check_variances(fitted(write(SAME_MATRIX[form]), "-k", 4))
    cli("transform", "state", "table", "-o", "scores.npy")
    np.testing.assert_allclose(np.load("scores.npy"), IncrementalPCA(4).fit_transform(DENSE), atol=1e-10)
    assert len(cli("monitor", "state", "table").stdout.splitlines()) == 301


def test_transposed_symmetric_and_pattern_matrices(cli, fitted, write):
    check_variances(fitted(write(market(X.T)), "-k", 4, "--transpose"))
    assert "give --transpose" in cli("transform", "state", "table", code=3).stderr
    square = DENSE[:160]
    for matrix, symmetry in ((square + square.T, "symmetric"), (square - square.T, "skew-symmetric")):
        for form in (sparse.coo_array(matrix), matrix):
            check_variances(fitted(write(market(form, symmetry=symmetry)), "-k", 4), matrix)
    check_variances(fitted(write(market(X, field="pattern")), "-k", 4), DENSE != 0)


def test_pipes_and_several_files(cli, fitted, write):
    check_variances(fitted("-k", 4, stdin=market(X.tocsc())))
    check_variances(fitted("-k", 4, "--dim", 160, stdin=libsvm()))
    assert "give --dim" in cli("fit", "-k", 4, "-o", "none", stdin=libsvm(), code=3).stderr
    check_variances(fitted(write(libsvm(X[2:]), "a"), write(libsvm(X[:2]), "b"), "-k", 4))


def test_a_model_remembers_where_indices_start(cli, fitted, write):
    row = write("5 1:2\n", "row")
    expected = IncrementalPCA(4).fit(DENSE)
    for first in (0, 1):
        fitted(write(libsvm(zero_based=first == 0)), "-k", 4)
        cli("export", "state", "-o", "model", "--force")
        label, *scores = cli("transform", "model", row, "--keep", "label").stdout.splitlines()[1].split(",")
        assert label == "5"
        np.testing.assert_allclose(
            np.array(scores, float), expected.transform(2 * np.eye(160)[[1 - first]])[0], atol=1e-6
        )
    expected.save("unknown")
    assert "--first-index" in cli("transform", "unknown", row, code=3).stderr


@pytest.mark.parametrize("text", [libsvm(), market(X.tocsc())])
def test_a_truncated_job_is_refined_and_resumes(cli, fitted, write, text):
    words = (write(text), "-k", 4, "--solver", "truncated", "--block-rows", 100, "--tolerance", 1e-7)
    whole = fitted(*words)
    check_variances(whole)
    cli("fit", *words, "--max-passes", 1, "--resume", "--checkpoint-every", 70, "-o", "job")
    cli("fit", *words, "--resume", "-o", "job")
    assert json.loads(cli("info", "job", "--json").stdout) == whole


def test_a_repaired_libsvm_line_lets_the_job_go_on(cli, fitted, write):
    lines = libsvm().splitlines(keepends=True)
    words = ("fit", write(b"".join([*lines[:200], b"1 3:x\n"])), "-k", 4, "--resume", "-o", "job")
    assert "line 201" in cli(*words, code=3).stderr
    Path("table").write_bytes(b"".join(lines))
    cli(*words)
    assert json.loads(cli("info", "job", "--json").stdout) == fitted("table", "-k", 4)


REFUSALS = {
    "is not index:value": "1 1:2 3:4\n1 2:1 5\n",
    "which is the limit": "1 1:2 99999999999:4\n",
    "line 2: 'inf'": "1 1:2 3:4\n1 2:inf\n",
    "the limit is 2147483646": HEADER + "99999999999 5 1\n1 1 1\n",
    "empty rows": HEADER + "2000000000 5 1\n1 1 1\n",
    "from 1 to 16777216": HEADER + "5 2000000000 1\n1 1 1\n",
    "give a small -k": HEADER + "5 1000000 1\n1 1 1\n",
    "only 1; the file is truncated": HEADER + "5 5 9000000000000\n1 1 1\n",
    "must begin the file": "\n" + HEADER + "5 5 2\n1 1 1\n2 2 2\n",
    "there are more": HEADER + "5 5 1\n1 1 1\n2 2 2\n",
    "line 3: the index '0'": HEADER + "5 5 1\n0 1 1\n",
    "'complex'": HEADER.replace("real", "complex") + "5 5 1\n1 1 1 1\n",
}


@pytest.mark.parametrize("words", REFUSALS)
def test_a_bad_sparse_file_is_refused_with_its_cause(cli, write, words):
    assert words in cli("fit", write(REFUSALS[words]), "-o", "state", code=3).stderr.replace('"', "'")


def test_a_long_market_file_is_streamed_only_if_all_of_it_is_in_order(cli, fitted, write):
    count = 2**20 + 10
    body = "".join(f"{i // 8 + 1} {i % 8 + 1} {i % 5}\n" for i in range(count))
    text = f"{HEADER}{count // 8 + 1} 8 {count + 1}\n{body}1 2 900\n"
    assert fitted(write(text))["variance"][1] > 6
    assert "goes back" in cli("fit", "-o", "piped", stdin=text.encode(), code=3).stderr
