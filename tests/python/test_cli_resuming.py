import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

VALUES = np.round(np.random.default_rng(4).standard_normal((700, 3)) * [1, 2, 3] + 50, 3)
LINES = ["a,b,c", *(",".join(f"{value:.3f}" for value in row) for row in VALUES)]
TEXT = "\r\n".join(LINES).encode() + b"\r\n"
MIDDLE = TEXT.index(LINES[600].encode()) + len(LINES[600])


def info(cli, state):
    return json.loads(cli("info", state, "--json").stdout)


@pytest.fixture(params=["file", "pipe", "gzipped pipe"])
def fit(request, cli, write):
    """Fits these bytes into this state."""

    def run(data, state, *flags, code=0):
        data = gzip.compress(data) if request.param == "gzipped pipe" else data
        source = write(data) if request.param == "file" else "-"
        return cli("fit", source, "-o", state, *flags, stdin=data, code=code)

    return run


@pytest.mark.parametrize("cut", [-6, -4, -2, 0, 1, 2], ids=["gap", "whole", "number", "line", "cr", "crlf"])
@pytest.mark.parametrize("first_flags", [("--resume",), ()], ids=["checkpoint", "ordinary"])
def test_a_growing_input_ends_with_the_unbroken_bits(cli, fit, cut, first_flags):
    flags = ("--missing", "skip_row", "--block-rows", "64")
    fit(TEXT, "unbroken", "--resume", *flags)
    fit(TEXT[: MIDDLE + cut], "state", *first_flags, *flags)
    assert info(cli, "state")["n_samples_seen"] == (599 if cut == -6 else 600)
    fit(TEXT, "state", "--resume", *flags)
    assert Path("state").read_bytes() == Path("unbroken").read_bytes()


def test_a_line_may_grow_many_times(cli, fit):
    for end in (MIDDLE - 4, MIDDLE - 2, MIDDLE - 2, MIDDLE + 1, MIDDLE + 20):
        fit(TEXT[:end], "state", "--resume")
        fit(TEXT[:end], f"unbroken{end}", "--resume")
        assert info(cli, "state") == info(cli, f"unbroken{end}")


@pytest.mark.parametrize("end", [MIDDLE - 2, MIDDLE + 2])
@pytest.mark.parametrize("first_flags", [("--resume",), ()], ids=["checkpoint", "ordinary"])
def test_a_finished_job_proves_its_input_and_then_does_nothing(cli, fit, end, first_flags):
    fit(TEXT[:end], "state", *first_flags)
    written = Path("state").stat().st_ino, Path("state").read_bytes()
    fit(TEXT[:end], "state", "--resume")
    changed_late = TEXT[: end - 3] + b"x" + TEXT[end - 2 :]
    for other in (b"", TEXT[: end - 1], TEXT[:500], TEXT.replace(b"5", b"6", 1), changed_late):
        assert "has changed" in fit(other, "state", "--resume", "--checkpoint-every", "50", code=6).stderr
    cli("fit", "absent", "--resume", "-o", "state", code=5)
    assert (Path("state").stat().st_ino, Path("state").read_bytes()) == written


@pytest.mark.parametrize(
    ("start", "rest"),
    [(b"time,a\n1,5\n2,3\n", b"0,4\n"), (b"1.5,2", b".5,4\n3,1,2\n"), (b"a;b\n1;2\n", b"1,5;2\n3,125;1\n")],
)
def test_what_was_guessed_from_a_short_start_does_not_outlast_it(cli, fit, start, rest):
    fit(start, "state", "--resume")
    fit(start + rest, "state", "--resume")
    fit(start + rest, "unbroken", "--resume")
    assert info(cli, "state") == info(cli, "unbroken")


def test_a_cut_raw_row_waits_for_its_end(cli, fit):
    flags = ("--raw", "f64", "--dim", "3", "--resume")
    fit(VALUES.tobytes(), "unbroken", *flags)
    fit(VALUES.tobytes()[:2410], "state", *flags, code=3)
    assert info(cli, "state")["n_samples_seen"] == 100
    fit(VALUES.tobytes(), "state", *flags)
    assert Path("state").read_bytes() == Path("unbroken").read_bytes()


def test_only_the_last_input_may_grow(cli, write):
    job = ("fit", "--resume", "-o", "state", write(TEXT[: MIDDLE - 2], "a"))
    cli(*job)
    write(TEXT[:MIDDLE], "a")
    cli(*job, write(TEXT, "b"))
    cli("fit", "a", "b", "--resume", "-o", "unbroken")
    assert Path("state").read_bytes() == Path("unbroken").read_bytes()
    cli(*job, "b")
    write(TEXT, "a")
    assert "a has changed" in cli(*job, "b", code=6).stderr


def test_advice_about_totals_can_be_followed_mid_job(cli, write):
    job = ("fit", write(TEXT + b"Total,1,2\r\n"), "--resume", "-o", "state")
    assert "--totals skip" in cli(*job, code=3).stderr
    cli(*job, "--totals", "skip")
    assert info(cli, "state")["n_samples_seen"] == 700


@pytest.mark.parametrize("name", ["stopped", "finished", "cut"])
def test_jobs_of_release_0_1_0_resume(cli, root, name):
    folder = root / "tests/format1/command"
    shutil.copy(folder / f"{name}.state", "state")
    assert info(cli, "state")["n_samples_seen"] == 8
    cli("fit", folder / "rows.csv", "--resume", "-o", "state")
    rows = np.loadtxt(folder / "rows.csv", delimiter=",", skiprows=1)
    assert info(cli, "state")["feature_names"] == ["Time (s)", "a", "b"]
    np.testing.assert_allclose(
        info(cli, "state")["explained_variance"], np.linalg.eigvalsh(np.cov(rows.T))[::-1]
    )
