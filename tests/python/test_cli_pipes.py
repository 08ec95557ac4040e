"""The result depends on the bytes, and not on the pieces in which they arrive."""

import gzip
import random
import select
import subprocess
import time
from pathlib import Path

import pytest

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}


def random_table(rng):
    """A few rows in a random dialect, with some of the oddities that the reader has rules for."""
    label = rng.choice([None, None, "time", "id", ""])
    lines = [["Title"]] * (rng.random() < 0.2) + [[label] * (label is not None) + ["a", "b"]] * (
        rng.random() < 0.8
    )
    header = lines[-1:]
    oddities = ["NA", "", '"7"', "1e2", "oops", "2,5", '"x\ny"', "Total"]
    for i in range(rng.randint(2, 14)):
        first = {"time": str(i + rng.randint(0, 2)), "id": rng.choice(["x", "y", '"p\r\nq"'])}.get(
            label, str(i)
        )
        cells = [rng.choice([str(rng.randint(0, 9)), f"{rng.gauss(0, 9):.2f}"]) for _ in range(2)]
        cells[rng.randint(0, 1)] = rng.choice(oddities) if rng.random() < 0.06 else cells[0]
        lines.append([first] * (label is not None) + cells)
        lines += rng.choice([[[]], [["# 1", "2"]], [["", ""]], header]) if rng.random() < 0.15 else []
    separator, end = rng.choice([",", ";", "\t", " ", ", "]), rng.choice(["\n", "\r\n", "\r"])
    data = (
        rng.choice(["", "\ufeff"]) + end.join(map(separator.join, lines)) + rng.choice([end, ""])
    ).encode()
    return gzip.compress(data) if rng.random() < 0.15 else data


@pytest.fixture
def outcome(cli, command, feed):
    def run(words, pieces, pause=0):
        Path("out").unlink(missing_ok=True)
        with subprocess.Popen([command, *words, "-o", "out"], **PIPES) as job:
            for piece in pieces:
                feed(job, piece)
                time.sleep(pause)
            messages = job.communicate()[1]
        return job.returncode, messages, Path("out").read_bytes() if Path("out").exists() else None

    return run


@pytest.mark.parametrize(
    "words", [("fit", "--missing", "skip_row"), ("transform", "model")], ids=["fit", "transform"]
)
def test_random_tables_in_random_pieces(cli, outcome, words):
    # With one feature to a component, the scores are exact however the rows are batched.
    cli("fit", "--no-header", "--missing", "impute", "-o", "model", stdin=b"2,0\n-2,0\n0,1\n0,-1\n")
    rng = random.Random(6)
    accepted = 0
    for _ in range(40):
        data = random_table(rng)
        whole = outcome(words, [data])
        cuts = sorted(rng.sample(range(len(data)), len(data) // rng.choice([1, 4])))
        assert outcome(words, [data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]) == whole, (
            data
        )
        accepted += whole[0] == 0
    assert 15 < accepted < 40


@pytest.mark.parametrize(
    "pieces",
    [
        (b"time,a,b\n5,1,2\n", b"3,2,1\n4,4,4\n"),
        (b"a,b,c\n1,oops,2\n", b"3,2,1\n4,4,4\n"),
        (b"1,2,\n", b"3,2,1\n4,4,4\n"),
    ],
)
def test_a_long_pause_after_the_first_row_changes_nothing(outcome, pieces):
    words = ("fit", "--missing", "skip_row")
    assert outcome(words, pieces, pause=0.7) == outcome(words, [b"".join(pieces)])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("a\tb\tc\r\n", "1\t2\t3\r\n"),
        ("Title\nid;time;c;b;a\n", "x;5;3;2;1\n"),
        ("a,b,c\r", "1,2,3\r"),
        ("", "1.1,2.2,3.1\n"),
        ("", "2024-05-06T08:00,1,2,3\n"),
        ("", "pump 1 2 3\n"),
        ("", "1,,3\n"),
    ],
)
def test_monitor_answers_the_first_row_of_any_pipe_that_leaves_no_doubt(cli, command, feed, header, row):
    cli("fit", "-k", "1", "--missing", "impute", "-o", "model", stdin=b"a,b,c\n1,2,3\n2,2,4\n0,1,3\n1,3,2\n")
    with subprocess.Popen([command, "monitor", "model"], **PIPES) as job:
        feed(job, header.encode())
        for count in (1, 2):
            feed(job, row.encode())
            assert select.select([job.stdout], [], [], 10)[0]
            assert job.stdout.read(4096).splitlines()[-1].startswith(b"%d," % count)


@pytest.mark.parametrize(
    ("header", "row", "flags"),
    [
        ("when,a,b\n", "2024-05-06 08:00:{i:02},{i}.5,2\n", ()),
        ("time,a,b\n", "{i},{i}.5,2\n", ()),
        ("id,a,b\n", "S{i},{i}.5,2\n", ("--ignore", "id")),
        ("", "{i}.5,2\n", ()),
    ],
)
def test_a_slow_pipe_is_checkpointed_once_its_columns_are_certain(
    cli, command, feed, wait_until, header, row, flags
):
    with subprocess.Popen(
        [command, "fit", "--checkpoint-every", "10", "-o", "state", *flags], **PIPES
    ) as job:
        feed(job, (header + "".join(row.format(i=i) for i in range(10))).encode())
        wait_until(Path("state").exists)
        assert "10 rows, 2 features" in cli("info", "state").stdout


@pytest.mark.parametrize(
    ("pieces", "name"),
    [([b"8\0\0", b'\0\0\0\0\0{"rows"'], b"safetensors"), ([b"PK\3\4", b"\0" * 26 + b"rows.npy"], b".npz")],
)
def test_another_format_is_named_however_its_first_bytes_arrive(outcome, pieces, name):
    code, message, _ = outcome(["fit"], pieces, pause=0.05)
    assert code == 3
    assert name in message
