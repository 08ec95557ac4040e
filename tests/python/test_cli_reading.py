import csv
import gzip
import io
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
    "gzip padded with zeros": gzip.compress(text().encode()) + bytes(200_000),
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
    "line 2, column 1 (": with_line(2, "about 19.441,2,3"),
    "decimals or thousands": "a;b\n1,234;5\n958;6\n",
    "--separator , or": "Plot 12,5\nPlot 13,7\n",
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
    "gzip data is damaged": gzip.compress(text().encode()) + b"\0\0more",
    "truncated in row 12": npy(TABLE)[:-3],
    "row 2, column 1: nan": npy(np.array([[1, 2], [np.nan, 3]])),
    "plain floats or integers": npy(TABLE.astype(complex)),
    "the limit is 65536": b"\x93NUMPY\x02\x00\xff\xff\xff\x7f",
    "more than 1048576 columns": "1," * 1_100_000 + "\n",
    "longer than the limit": "1" * 70_000_000,
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(fitted, write, form):
    info = fitted(write(SAME_TABLE[form]))
    assert info["n_samples_seen"] == 12
    np.testing.assert_allclose(
        info["explained_variance"], np.linalg.eigvalsh(np.cov(TABLE.T))[::-1], rtol=1e-9
    )
    assert info["feature_names"] == NAMES or form.startswith("no header")


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_or_ambiguous_file_is_refused_with_its_place(cli, write, message):
    error = cli("fit", write(REFUSED[message]), "-o", "state", code=3).stderr
    assert message in error
    assert "table" in error
    assert [path.name for path in Path().iterdir()] == ["table"]


def test_numbers_of_any_length_are_read_to_the_last_bit(fitted, write):
    rng = np.random.default_rng(0)
    values = rng.standard_normal(20_000) * 10.0 ** rng.integers(-3, 10, 20_000)
    cells = [f"{value:.{rng.integers(11)}{rng.choice(['f', 'f', 'e'])}}" for value in values]
    assert fitted(write(",".join(cells) + "\n"), "--no-header")["mean"] == [float(cell) for cell in cells]


def test_gaps_in_any_spelling(fitted, write):
    info = fitted(write(text() + "1,NA,3\n1,nan,3\n1,2,\n#N/A,2,3\n1,Null,3\n"), "--missing", "skip_row")
    assert info["n_samples_seen"] == 12


@pytest.mark.parametrize("code", ["f2", "f4", "i1", "u2", ">i4", "i8"])
def test_arrays_of_any_type(fitted, code):
    array = (np.arange(60).reshape(10, 2, 3) % 7 - 3 * (code != "u2")).astype(code)
    expected = array.reshape(10, 6).astype(float).mean(axis=0)
    np.testing.assert_allclose(fitted(stdin=npy(array))["mean"], expected, atol=1e-14)
    np.testing.assert_allclose(
        fitted("--columns", "5-6,1", stdin=npy(array))["mean"], expected[[4, 5, 0]], atol=1e-14
    )


def test_raw_binary(cli, fitted):
    flags = ("--raw", "u8", "--dim", "2", "--skip-bytes", "3")
    assert fitted(*flags, stdin=b"abc\x01\x02\x03\xfe")["mean"] == [2, 128]
    assert "left over" in cli("fit", *flags, "-o", "other", stdin=b"abc\x01\x02\x03", code=3).stderr


def test_columns_are_chosen_reported_and_matched_by_name(cli, write):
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


@pytest.mark.parametrize("rest", [b"", b"\x00" * 13, b"\x08" + b"name" * 3, bytes(range(29))])
def test_raw_data_may_begin_like_gzip(fitted, rest):
    data = b"\x1f\x8b\x08" + rest
    flags = ("--raw", "u8", "--dim", "1")
    assert fitted(*flags, stdin=data)["mean"] == [pytest.approx(np.mean(list(data)))]
    assert fitted(*flags, stdin=gzip.compress(data))["n_samples_seen"] == len(data)


def test_raw_data_that_inflates_is_never_read_as_it_is_without_a_flag(cli, fitted):
    data = gzip.compress(bytes(range(200)))[:-9]
    flags = ("--raw", "u8", "--dim", "1")
    assert "--no-gzip" in cli("fit", *flags, "-o", "state", stdin=data, code=3).stderr
    assert fitted(*flags, "--no-gzip", stdin=data)["n_samples_seen"] == len(data)


def test_any_byte_but_zero_is_true(fitted):
    bits = np.array([[255, 0], [0, 2], [255, 1], [1, 0]], np.uint8)
    assert fitted(stdin=npy(bits.view(bool)))["mean"] == [0.75, 0.5]


@pytest.mark.parametrize("code", ["f8", "f4", "f2"])
def test_na_values_mark_gaps_in_arrays(fitted, code):
    array = np.array([[1, 2], [-99.9, 5], [3, 4]], code)
    assert fitted("--missing", "skip_row", "--na-values=-99.9", stdin=npy(array))["mean"] == [2, 3]


def test_kept_cells_are_unchanged(cli, write):
    def kept(content, column):
        output = cli("transform", "state", write(content), "--keep", column).stdout
        return [row[0] for row in csv.reader(io.StringIO(output))][1:]

    cli("fit", write("a,b\n1,2\n3,5\n4,4\n"), "-o", "state")
    assert kept("id,a,b\n'007',1,2\n\" lead\",1,2\ntail ,1,2\n007,1,2\n", "id") == [
        "'007'",
        " lead",
        "tail ",
        "007",
    ]
    assert kept("a | id | b\n1 | x  | 2\n", "id") == ["x"]
    for number, code in ((1700000000000000001, "i8"), (-(2**63) + 1, ">i8"), (2**64 - 1, "u8")):
        assert kept(npy(np.array([[number, 1, 2]], code)), "1") == [str(number)]


def test_columns_given_to_a_named_model_are_used_or_refused(cli, write):
    cli("fit", write("a,b\n1,2\n3,5\n4,4\n"), "-o", "state")

    def scores(content, *flags, code=0):
        return cli("transform", "state", write(content), *flags, code=code).stdout

    both = "a,b,x,y\n1,2,7,9\n"
    assert scores(both, "--columns", "x,y") == scores("a,b\n7,9\n")
    assert scores(both, "--columns", "b,a") == scores(both) == scores("a,b\n1,2\n")
    scores(both, "--columns", "x,a", code=3)
    scores(both, "--columns", "a", code=3)
    scores(both, "--ignore", "a", code=3)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("header", ["a,b,c\n", ""])
def test_a_row_of_gaps_gets_a_row_of_output(cli, write, separator, header):
    cli("fit", write(text(list("abc"))), "--missing", "impute", "-k", "1", "-o", "state")
    bare = (header + ",,\n20.5,-1,2000\n,,\n\n21,0,1900\n").replace(",", separator)
    spelled = bare.replace(2 * separator, separator.join(["NA"] * 3))
    for verb in ("transform", "monitor"):
        output = cli(verb, "state", write(bare)).stdout
        assert output.count("\n") == 5
        assert output == cli(verb, "state", write(spelled)).stdout
