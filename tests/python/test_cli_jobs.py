import csv
import io
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streampca

JOB = ("fit", "a.csv", "b.csv", "-k", "3", "--checkpoint-every", "700", "--resume", "-o")


@pytest.fixture
def frame(cli, X):
    table = pd.DataFrame(X, columns=list("abcdef"))
    table.to_csv("a.csv", index=False)
    table[::-1].to_csv("b.csv", index=False)
    return table


def read_csv(text):
    return pd.read_csv(io.StringIO(text), engine="python")


def test_killed_twenty_times_a_job_ends_with_the_same_bits(cli, command, frame, feed, wait_until):
    header, body = Path("a.csv").read_bytes().split(b"\n", 1)
    Path("a.csv").write_bytes(header + b"\n" + body * 60)
    cli(*JOB, "unbroken")

    def saved_rows():
        return streampca.load("killed").n_samples_seen_ if Path("killed").exists() else 0

    moments = random.Random(0)
    for kill in range(1, 21):
        # The input is a pipe that has not ended, so the job cannot finish before the kill.
        before = saved_rows()
        with subprocess.Popen([command, "fit", "-", *JOB[2:], "killed", "-q"], stdin=subprocess.PIPE) as job:
            feed(job, header + b"\n" + body * (3 * kill - 2))
            wait_until(lambda before=before: saved_rows() > before)
            feed(job, body)
            time.sleep(moments.uniform(0, 0.002))
            job.kill()
            assert job.wait() == -signal.SIGKILL
        assert before < saved_rows() < 90_000
    assert "unfinished" in cli("info", "killed").stderr
    cli(*JOB, "killed")
    assert Path("killed").read_bytes() == Path("unbroken").read_bytes()
    written = Path("killed").stat().st_mtime_ns
    cli(*JOB, "killed")
    assert Path("killed").stat().st_mtime_ns == written


def test_a_job_resumes_after_a_repair_but_not_after_other_changes(cli, frame):
    cli(*JOB, "unbroken")
    good = Path("b.csv").read_text()
    lines = good.splitlines()
    Path("b.csv").write_text("\n".join([*lines[:1200], "oops", *lines[1201:]]))
    assert "b.csv: line 1201" in cli(*JOB, "state", code=3).stderr
    assert streampca.load("state").n_samples_seen_ == 1500 + 1199

    assert "standardize" in cli(*JOB, "state", "--standardize", code=6).stderr
    assert "--ignore" in cli(*JOB, "state", "--ignore", "a", code=6).stderr
    assert "already exists" in cli("fit", "a.csv", "-o", "state", code=6).stderr
    Path("b.csv").write_text(good.replace("1", "2", 1))
    assert "has changed" in cli(*JOB, "state", code=6).stderr
    Path("b.csv").write_text(good)
    cli(*JOB, "state")
    assert Path("state").read_bytes() == Path("unbroken").read_bytes()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_two_jobs_cannot_share_a_state(cli, command, frame, stop):
    header, body = Path("a.csv").read_bytes().split(b"\n", 1)
    rows = header + b"\n" + body * 20
    with subprocess.Popen([command, "fit", "-q", "-o", "state"], stdin=subprocess.PIPE) as job:
        job.stdin.write(rows[:-50])
        job.stdin.flush()
        assert "in use" in cli("fit", "a.csv", "-o", "state", "--force", code=6).stderr
        job.send_signal(stop)
        assert job.wait(10) == -stop
    assert 0 < streampca.load("state").n_samples_seen_ < 30_000
    cli("fit", "--resume", "-o", "state", stdin=rows)
    assert streampca.load("state").n_samples_seen_ == 30_000


def test_a_slow_pipe_is_checkpointed_from_its_first_rows(cli, command):
    flags = ["fit", "-q", "--checkpoint-every", "3", "-o", "state"]
    with subprocess.Popen([command, *flags], stdin=subprocess.PIPE, bufsize=0) as job:
        job.stdin.write(b"a,b\n1.5,2\n3,5\n4,1\n")
        deadline = time.monotonic() + 20
        while not Path("state").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert streampca.load("state").n_samples_seen_ == 3


def test_python_and_the_command_share_files(cli, frame):
    cli("fit", "a.csv", "-o", "state")
    pca = streampca.load("state")
    assert list(pca.feature_names_in_) == list("abcdef")
    pca.save("from_python")
    scores = cli("transform", "from_python", "a.csv").stdout
    np.testing.assert_allclose(read_csv(scores), pca.transform(frame), atol=1e-12)
    pd.testing.assert_frame_equal(read_csv(cli("inverse", "state", stdin=scores.encode()).stdout), frame)

    cli("export", "state", "-o", "model")
    cli("transform", "model", "a.csv", "-k", "2", "-o", "scores.npy")
    np.testing.assert_allclose(np.load("scores.npy"), pca.transform(frame)[:, :2], atol=1e-12)
    error = ((read_csv(cli("inverse", "model", "scores.npy").stdout) - frame) ** 2).to_numpy().mean()
    assert read_csv(cli("info", "model", "--scree").stdout)["reconstruction_error"][1] == pytest.approx(error)
    assert "exact" in cli("info", "model").stdout


def test_merge_refuses_a_shard_twice(cli, frame):
    for name in "ab":
        cli("fit", f"{name}.csv", "-o", name)
    cli("merge", "a", "b", "-o", "both")
    assert streampca.load("both").n_samples_seen_ == 3000
    for twice in (("a", "a"), ("both", "b")):
        assert "same shard" in cli("merge", *twice, "-o", "other", code=6).stderr


def test_names_and_labels_stay_text(cli):
    Path("t.csv").write_text('id,=1+1,"a ""b"", c"\n@cmd,1,2\n-x,2,1\n"y,\nz",4,4\n')
    cli("fit", "t.csv", "-o", "state")
    assert json.loads(cli("info", "state", "--json").stdout)["feature_names"] == ["=1+1", 'a "b", c']

    def first_column(*words):
        return [row[0] for row in csv.reader(io.StringIO(cli(*words).stdout))]

    assert first_column("info", "state", "--loadings") == ["feature", "'=1+1", 'a "b", c']
    assert first_column("transform", "state", "t.csv", "--keep", "id") == ["id", "'@cmd", "'-x", "y,\nz"]


def test_monitor_answers_each_row_of_a_pipe_at_once(cli, command):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(500, 1)) + rng.normal(0, 0.1, (500, 4)), columns=list("abcd")).to_csv(
        "t.csv"
    )
    cli("fit", "t.csv", "-k", "1", "-o", "state")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(
        ["timeout", "20", command, "monitor", "state", "--calibrate", "t.csv"], **pipes
    ) as job:
        job.stdin.write("a,b,c,d\n1,1,1,1\n")
        assert job.stdout.readline() == "row,t2,spe,t2_limit,spe_limit,alarm,sensors\n"
        assert job.stdout.readline().endswith(",0,\n")
        job.stdin.write("1,1,3,1\n")
        assert job.stdout.readline().endswith(",1,c\n")


def test_errors_have_distinct_codes_and_leave_no_output(cli, frame):
    cli("fit", "a.csv", "-o", "state")
    Path("b.csv").write_text(Path("a.csv").read_text() + "oops\n")
    cli("transform", "state", "b.csv", "-o", "out.csv", code=3)
    cli("transform", "state", "a.csv", "-o", "state", code=6)
    cli("fit", "a.csv", "--bogus", "-o", "out", code=2)
    cli("info", "a.csv", code=4)
    cli("info", "absent", code=5)
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "b.csv", "state"]


def test_memory_is_the_same_for_ten_times_the_rows(command, frame, unsanitized):
    header, body = Path("a.csv").read_text().split("\n", 1)
    peaks = []
    for repeats in (30, 300):
        with subprocess.Popen([command, "fit", "-q", "-o", f"state{repeats}"], stdin=subprocess.PIPE) as job:
            job.stdin.write((header + "\n" + body * repeats).encode())
            status = Path(f"/proc/{job.pid}/status").read_text()
        peaks.append(int(status.split("VmHWM:")[1].split()[0]))
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize("flags", [(), ("--solver", "truncated", "-k", "2"), ("--missing", "impute")])
@pytest.mark.parametrize("n_rows", [5, 150])
def test_only_a_checkpoint_holds_raw_rows(cli, write, flags, n_rows):
    rows = np.random.default_rng(1).standard_normal((2 * n_rows, 30))
    for name, part in zip("ab", np.split(rows, 2), strict=True):
        write("\n".join(",".join(map(repr, row)) for row in part.tolist()), f"{name}.csv")

    def holds_rows(name):
        return any(value.tobytes() in Path(name).read_bytes() for value in rows[:, 0])

    cli("fit", "a.csv", *flags, "-o", "a")
    cli("fit", "b.csv", *flags, "-o", "b", "--resume")
    cli("merge", "b", "-o", "alone")
    cli("merge", "a", "b", "-o", "both")
    cli("export", "b", "-o", "model")
    assert [name for name in ("a", "b", "alone", "both", "model") if holds_rows(name)] == ["b"]
    assert b"rewind" not in Path("a").read_bytes() + Path("model").read_bytes()
    np.testing.assert_allclose(streampca.load("both").mean_, rows.mean(axis=0), atol=1e-14)
    assert streampca.load("a").partial_fit(rows[:2]).n_samples_seen_ == n_rows + 2


def test_a_signal_saves_while_the_job_waits_for_a_fifo(command, frame, wait_until):
    os.mkfifo("fifo")
    flags = ["fit", "a.csv", "fifo", "--checkpoint-every", "1499", "-o", "state"]
    with subprocess.Popen([command, *flags]) as job:
        wait_until(Path("state").exists)
        time.sleep(0.2)
        job.terminate()
        assert job.wait(10) == -signal.SIGTERM
    assert streampca.load("state").n_samples_seen_ == 1500


def test_a_fifo_is_read_whenever_its_writer_comes(command, frame):
    os.mkfifo("fifo")
    with subprocess.Popen([command, "fit", "fifo", "-o", "state"]) as job:
        time.sleep(0.3)
        assert job.poll() is None
        Path("fifo").write_bytes(Path("a.csv").read_bytes())
    assert streampca.load("state").n_samples_seen_ == 1500
