import gzip
import io
import json
from pathlib import Path

import numpy as np
import pytest

TABLE = np.round(np.random.default_rng(3).standard_normal((12, 3)) * [1, 3, 200] + [20, -1, 2000], 2)
NAMES = ["Temp °C", "Flow rate", "Volts"]


def text(header=NAMES, sep=",", end="\n", cell=str, before=None):
    rows = [([before(i)] if before else []) + [cell(value) for value in row] for i, row in enumerate(TABLE)]
    return "".join(sep.join(row) + end for row in ([header] if header else []) + rows)


def with_line(number, line, source=None):
    lines = (source or text()).splitlines()
    lines[number - 1] = line
    return "\n".join(lines)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


SAME_TABLE = {
    "clean": text(),
    "no last line end": text().rstrip(),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "comma and blank": text(sep=", "),
    "tabs": text(sep="\t"),
    "pipes and blanks": text(sep=" | "),
    "all quoted": text([f'"{name}"' for name in NAMES], cell=lambda value: f'"{value}"'),
    "signs and exponents": text(cell=lambda value: f"{value:+.8E}"),
    "grouped thousands": text(cell=lambda value: f'"{value:,}"'),
    "spreadsheet": "\ufeffPump 7 export;;\r\n;;\r\n"
    + text(sep=";", end="\r\n", cell=european)
    + ";;\r\n\r\n",
    "title": "Exported on 2024-05-06\n\n" + text(),
    "units": text().replace("Volts\n", "Volts\nC,l/s,V\n"),
    "blank rows": text(end="\n\n"),
    "trailing separators": text(end=",\n"),
    "pandas index": text(["", *NAMES], before=str),
    "R row names": text(before=lambda i: f'"{i + 1}"'),
    "times": text(["when", *NAMES], ";", before=lambda i: f"2024-05-06 08:00:{i:02}"),
    "epoch times": text(["Timestamp", *NAMES], before=lambda i: str(1_700_000_000 + i)),
    "awkward labels": text(["note", *NAMES], before=lambda i: '"a, ""b""\nc"'),
    "comments": "# " + text().replace("\n", "\n# checked\n", 3),
    "gzip members": gzip.compress(text().encode()[:100]) + gzip.compress(text().encode()[100:]),
    "no header": text(None),
    "no header, labels": text(None, before=lambda i: f"S{i:03}"),
    "no header, blanks": text(None, "  ", cell=lambda value: f"{value:14.7e}"),
    "no header, but pandas' numbers": text(["0", "1", "2"]),
    "no header, npy": npy(TABLE),
    "no header, column-major npy": npy(np.asfortranarray(TABLE)),
    "no header, big-endian npy": gzip.compress(npy(TABLE.astype(">f8"))),
}

REFUSED = {
    "line 5, column 2": with_line(5, "1.5,oops,3"),
    "line 2, column 2": with_line(2, "1.5,oops,3"),
    "line 1, column 2": with_line(1, "1.5,oops,3", text(None)),
    "line 13, column 3: the row has 2 cells": with_line(13, "1.5,2"),
    "line 2, column 3: the row has 2 cells": with_line(2, "1.5,2"),
    "line 1, column 3: the row has 2 cells": with_line(1, "1.5,2", text(None)),
    "line 4, column 4: the row has 4 cells": with_line(4, "1,2,3,4"),
    'line 1, column 3: "" is a gap; fit with --missing': with_line(1, "1.5,2,", text(None)),
    "line 2, column 1": with_line(2, "#DIV/0!,2,3"),
    "line 7, column 1": with_line(7, "#VALUE!,2,3"),
    "marks a total": text(["id", *NAMES], before=lambda i: f"S{i}") + "Total,240.5,-12,24000\n",
    "out of range": with_line(6, "1,1e200,3"),
    "not closed": with_line(6, '1,"2,3'),
    "--decimal": 'a,b\n"1,234",5\n"2,345",6\n',
    "--header or --no-header": text(["2019", "2020", "2021"]),
    "both named": text(["a", "b", "a"]),
    "is not UTF-8": text().encode("latin-1"),
    "not UTF-8 text": text().encode("utf-16"),
    "no rows": "",
    "gzip data is truncated": gzip.compress(text().encode())[:-9],
    "truncated in row 12": npy(TABLE)[:-3],
    "row 2, column 1: nan": npy(np.array([[1, 2], [np.nan, 3]])),
    "plain floats or integers": npy(TABLE.astype(complex)),
    "the limit is 65536": b"\x93NUMPY\x02\x00\xff\xff\xff\x7f",
    "more than 1048576 columns": "1," * 1_100_000 + "\n",
    "longer than the limit": "1" * 70_000_000,
}


def write(content, name="table"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def fitted(cli, *words, **keywords):
    cli("fit", *words, "-o", "state", "--force", **keywords)
    return json.loads(cli("info", "state", "--json").stdout)


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(cli, form):
    info = fitted(cli, write(SAME_TABLE[form]))
    assert info["n_samples_seen"] == 12
    np.testing.assert_allclose(
        info["explained_variance"], np.linalg.eigvalsh(np.cov(TABLE.T))[::-1], rtol=1e-9
    )
    assert info["feature_names"] == NAMES or form.startswith("no header")


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_or_ambiguous_file_is_refused_with_its_place(cli, message):
    error = cli("fit", write(REFUSED[message]), "-o", "state", code=3).stderr
    assert message in error
    assert "table" in error
    assert [path.name for path in Path().iterdir()] == ["table"]


def test_numbers_of_any_length_are_read_to_the_last_bit(cli):
    rng = np.random.default_rng(0)
    values = rng.standard_normal(20_000) * 10.0 ** rng.integers(-3, 10, 20_000)
    cells = [f"{value:.{rng.integers(11)}{rng.choice(['f', 'f', 'e'])}}" for value in values]
    assert fitted(cli, write(",".join(cells) + "\n"), "--no-header")["mean"] == [
        float(cell) for cell in cells
    ]


def test_gaps_in_any_spelling(cli):
    info = fitted(cli, write(text() + "1,NA,3\n1,nan,3\n1,2,\n#N/A,2,3\n1,Null,3\n"), "--missing", "skip_row")
    assert info["n_samples_seen"] == 12


@pytest.mark.parametrize("code", ["f2", "f4", "i1", "u2", ">i4", "i8"])
def test_arrays_of_any_type(cli, code):
    array = (np.arange(60).reshape(10, 2, 3) % 7 - 3 * (code != "u2")).astype(code)
    expected = array.reshape(10, 6).astype(float).mean(axis=0)
    np.testing.assert_allclose(fitted(cli, stdin=npy(array))["mean"], expected, atol=1e-14)
    np.testing.assert_allclose(
        fitted(cli, "--columns", "5-6,1", stdin=npy(array))["mean"], expected[[4, 5, 0]], atol=1e-14
    )


def test_raw_binary(cli):
    flags = ("--raw", "u8", "--dim", "2", "--skip-bytes", "3")
    assert fitted(cli, *flags, stdin=b"abc\x01\x02\x03\xfe")["mean"] == [2, 128]
    assert "left over" in cli("fit", *flags, "-o", "other", stdin=b"abc\x01\x02\x03", code=3).stderr


def test_columns_are_chosen_reported_and_matched_by_name(cli):
    report = cli("fit", write(text(["id", *NAMES], before=str)), "--ignore", "id,4", "-o", "state").stderr
    assert 'using 2 columns: "Temp °C", "Flow rate"' in report
    assert 'left out: "id" (--ignore), "Volts" (--ignore)' in report
    backwards = "\n".join(",".join(line.split(",")[::-1]) for line in text().splitlines())
    assert (
        cli("transform", "state", write(backwards, "other")).stdout
        == cli("transform", "state", "table").stdout
    )
    assert (
        'no column "Temp °C"' in cli("transform", "state", write(text(list("abc")), "other"), code=3).stderr
    )
