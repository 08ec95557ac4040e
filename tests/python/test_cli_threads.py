"""Text that is long enough for several threads to parse gives what one thread finds."""

from pathlib import Path

import numpy as np
import pytest

ROWS = np.random.default_rng(0).standard_normal((45_000, 4)).round(6)
#: The quoted label holds what looks like a row, so a thread that begins within it must not count.
LABELS = {"plain": "s{}", "quoted lines": '"{}\nx,1,2,3,4\nx,5,6,7,8\ny"'}


def table(label, end="\n"):
    lines = [f"{label.format(i)},{','.join(map(str, row))}" for i, row in enumerate(ROWS.tolist())]
    return end.join(["id,a,b,c,d", *lines, ""])


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("label", LABELS)
def test_threads_change_no_state_and_no_output(cli, label, end):
    Path("t.csv").write_bytes(table(LABELS[label], end).encode())
    results = []
    for threads in (1, 3):
        cli("fit", "t.csv", "--threads", threads, "--checkpoint-every", 20_001, "-o", f"state{threads}")
        scores = cli("transform", "state1", "t.csv", "--keep", "id", "--threads", threads).stdout
        results.append((Path(f"state{threads}").read_bytes(), scores))
    assert results[0] == results[1]
    assert "45000 rows" in cli("info", "state3").stdout


@pytest.mark.parametrize("row", [9000, 15_000, 21_000])
def test_a_bad_line_is_named_whichever_thread_meets_it(cli, row):
    Path("t.csv").write_text(table("s{}").replace(f"\ns{row},", f"\ns{row},oops"))
    assert f"line {row + 2}," in cli("fit", "t.csv", "--threads", 3, "--resume", "-o", "state", code=3).stderr
    assert f"{row} rows" in cli("info", "state").stdout
