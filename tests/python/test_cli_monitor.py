import io
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streampca

HEADER = "time,flow,heat,load,speed\n"


@pytest.fixture
def lines():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((1500, 1)).cumsum(axis=0) + 0.1 * rng.standard_normal((1500, 4))
    rows[1200:1300, 2] += 1
    return [f"{i}," + ",".join(f"{value:.4f}" for value in row) + "\n" for i, row in enumerate(rows)]


def table(result):
    return pd.read_csv(io.StringIO(result.stdout), float_precision="round_trip")


def test_a_trained_monitor_is_that_of_python_and_sums_up_its_alarms(cli, write, lines):
    write(HEADER + "".join(lines[:500]), "normal")
    result = cli("monitor", "--train", "normal", write(HEADER + "".join(lines[500:])), "--state", "kept")
    normal, rest = (
        pd.read_csv(name, index_col=0, float_precision="round_trip") for name in ("normal", "table")
    )
    np.testing.assert_allclose(table(result)["index"], streampca.Monitor.trained_on(normal).check(rest).index)
    assert set(table(result).sensors[700:800]) == {"load"}
    assert "rows 701 to 8" in result.stderr
    assert "likeliest 'load'" in result.stderr.replace('"', "'")

    assert cli("monitor", "kept", "table").stdout == result.stdout
    assert streampca.load_monitor("kept").feature_names == list(normal.columns)
    cli("monitor", "kept", "table", "--confidence", "0.9", code=2)
    cli("monitor", "--train", "normal", "table", "--state", "kept", code=6)
    assert "at least 100" in cli("monitor", "--train", write(HEADER + "".join(lines[:50])), code=3).stderr


def test_an_adaptive_monitor_resumes_on_a_pipe_or_a_grown_file(cli, write, lines):
    whole = cli("monitor", "--adaptive", write(HEADER + "".join(lines)))
    assert list(table(whole).status[[499, 1250]]) == ["warming up", "paused"]
    for start, end in ((0, 250), (250, 731), (731, 731), (731, 1500)):
        expected = whole.stdout.splitlines()[1:][start:end]
        grown = cli("monitor", "--adaptive", "--state", "a", write(HEADER + "".join(lines[:end])))
        assert grown.stdout.splitlines()[1:] == expected
        if end > start:
            piped = cli(
                "monitor", "--adaptive", "--state", "b", stdin=(HEADER + "".join(lines[start:end])).encode()
            )
            assert piped.stdout.splitlines()[1:] == expected
    cli("monitor", "--adaptive", "--state", "a", "table", "--half-life", "99", code=6)
    cli("monitor", "--adaptive", "--state", "a", "table", "-o", "a", code=6)


def test_the_warm_up_can_be_a_file(cli, write, lines):
    write(HEADER + "".join(lines[:300]), "normal")
    steps = table(cli("monitor", "--adaptive", "--train", "normal", write(HEADER + "".join(lines[300:]))))
    assert steps.status[0] == "learning"
    assert steps.alarm[900:1000].all()


def test_words_are_gaps_unless_gaps_are_refused(cli, write, lines):
    for place, line in ((0, "Bad,1,1,1"), (20, "Bad,Bad,Bad,Bad"), (700, "I/O Timeout,inf,Bad,1")):
        lines[place] = f"{place},{line}\n"
    steps = table(cli("monitor", "--adaptive", stdin=(HEADER + "".join(lines)).encode()))
    assert (len(steps), list(steps.missing[[0, 20, 700]]), steps.sensors[700]) == (
        1500,
        [1, 4, 3],
        "(outage)",
    )
    cli("monitor", "--adaptive", "--missing", "reject", write(HEADER + "".join(lines)), code=3)
    for reading in ("(3.2)", "3.2-", "\uff13"):
        lines[900] = f"900,{reading},1,1,1\n"
        cli("monitor", "--adaptive", stdin=(HEADER + "".join(lines)).encode(), code=3)


def test_a_signal_saves_the_state_and_the_answers_so_far(cli, command, feed, lines):
    words = [command, "monitor", "--adaptive", "--state", "live", "-o", "alarms.csv"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        feed(job, (HEADER + "".join(lines[:600])).encode())
        feed(job, lines[600].encode())
        job.send_signal(signal.SIGTERM)
        assert b"raised an alarm" in job.stderr.read()
    answered = len(Path("alarms.csv").read_text().splitlines()) - 1
    resumed = cli("monitor", "--adaptive", "--state", "live", stdin=(HEADER + lines[answered]).encode())
    assert (job.returncode, table(resumed).row[0]) == (-signal.SIGTERM, answered + 1)
