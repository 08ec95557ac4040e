"""Each form of one table is read rightly, or refused with flags that then read it rightly."""

import numpy as np
import pytest

TABLE = np.round(np.random.default_rng(5).standard_normal((14, 3)) * [1, 2, 3] + 4, 2)


def rows(pattern, sep=",", start=0, stop=None):
    """In the pattern, {row} stands for the numbers and {i} for a count."""
    lines = [pattern.format(i=i, row=sep.join(map(str, row))) + "\n" for i, row in enumerate(TABLE)]
    return "".join(lines[start:stop])


def amid(line, pattern="{row}", sep=","):
    return rows(pattern, sep, stop=5) + line + "\n" + rows(pattern, sep, start=5)


def numbered(pattern, labels, sep):
    return "".join(
        pattern.format(label, sep.join(map(str, row))) for label, row in zip(labels, TABLE, strict=True)
    )


WORDS = ["the", '"', "#", "total", ",", "'", "#tag", "1990", '"a', "of", "to", "in", "is", "it"]
SHUFFLED = [68, 129, 43, 14, 51, 85, 2, 300, 7, 91, 33, 18, 250, 5]
INSTRUMENT = "Instrument\t\nChannels\t3\t\t\t\nUnit\tV\tV\tV\t\nStart\t0.0\t0.0\t0.0\t\n***End***\t\t\t\t\n"

BY_DEFAULT = {
    "tabs, labels with blanks": "plot\ta\tb\tc\n" + rows("Plot {i}00000000000000000\t{row}", "\t"),
    "tabs, dates with blanks, no header": rows("1{i} Mar 2024 10:00\t{row}", "\t"),
    "tabs, lists": "id\tstarts\ta\tb\tc\n" + rows("g{i}\t10000000;20000000;30000000;4000{i}\t{row}", "\t"),
    "commas, lists": "id,starts,a,b,c\n" + rows("g{i},1;10000000;20000000;30000000;4000{i},{row}"),
    "commas, dates with blanks, no header": rows("1000000 2000000 {i} Mar,{row}"),
    "commas and blanks, dates, no header": rows("{i} Mar 2024, {row}", ", "),
    "a time at the end": ("a,b,c,when\n" + rows("{row},2024-01-01 10:{i:02}")),
    "blanks, labels and decimal commas": rows("S{i} {row}", " ").replace(".", ","),
    "blanks, then a tab": "".join(f"{a} {b}\t{c}\n" for a, b, c in TABLE),
    "commas with tabs": rows("{row}", ",\t"),
    "quoted row names": '"a" "b" "c"\n' + numbered('"{}" {}\n', SHUFFLED, " "),
    "bare row names": "a\tb\tc\n" + numbered("{}\t{}\n", SHUFFLED, "\t"),
    "a title of two words": "Pump seven\n" + rows("{row}", " "),
    "a logger": '"LOG","site","1"\n"TIMESTAMP","RECORD","a","b","c"\n'
    + '"TS","RN","V","V","V"\n"","","Avg","Avg","Avg"\n'
    + rows('"2024-01-01 00:{i:02}",5{i:02},{row}'),
    **{
        f"a rising {name}": f"{name},a,b,c\n" + rows("{i}0,{row}")
        for name in ("Time (s)", "time_ms", "ElapsedTime", "t [s]", "Frame", "Sample No.")
    },
    "word vectors": "14 3\n" + numbered("{} {} \n", WORDS, " "),
    "vectors of numbered nodes": "14 3\n" + numbered("{} {}\n", SHUFFLED, " "),
    "a commented row": "id,a,b,c\n" + amid("# S9,900,900,900", "S{i},{row}"),
    "a commented row between blanks": amid("# 900 900 900", sep=" "),
    "a comment with a quote": "a,b,c\n" + amid('# 5,"6'),
    "labels with digits": ("id,file,term,a,b,c\n" + rows("{i}b,{i}.png,36 months,{row}")),
    "labels with a hash": "id,a,b,c\n" + rows("#{i},{row}"),
    "stray marks": "a;b;c;;,,\n" + rows("{row};;,", ";", stop=7) + rows("{row};;", ";", start=7) + ";;;;,,\n",
    "an instrument": INSTRUMENT
    + "X_Value\ta\tb\tc\tComment\n"
    + rows("\t{row}", "\t", stop=9)
    + rows("\t{row}\tchecked", "\t", start=9),
}

# The content, and the flags that its refusal names.
WITH_ADVICE = {
    "falling wavenumbers": ("id,4000.5,3998.6,3996.7\n" + rows("s{i},{row}"), "--header"),
    "rising wavelengths": ("450.5,550.2,700.1\n" + rows("{row}"), "--header"),
    "a repeated header of numbers": ("400,410,420\n" + amid("400,410,420"), "--header"),
    "a total": ("id,a,b,c\n" + amid("Subtotal:,40,50,60", "S{i},{row}"), "--totals skip"),
    "a hash without a blank": ("id,a,b,c\n" + amid("#S9,900,900,900", "S{i},{row}"), "--comments"),
    "a column with units": ("a,b,c,d\n" + rows("{row},{i}.5 kg"), "--ignore 4"),
    "a column of prices": ("a,b,c,d\n" + rows("{row},${i}"), "--ignore 4"),
    "settings that pass for a table": ("Version,Channels\n2,3\n\na,b,c\n" + rows("{row}"), "--skip-rows 3"),
    "a named column of nothing": ("a,b,c,d\n" + rows("{row},"), "--ignore 4"),
    "a header that is too long": (INSTRUMENT + "a\tb\tc\tState\n" + rows("{row}", "\t"), "--skip-rows 6"),
    "settings that pass for rows": ("Rate,100,,\nGain,2,,\nid,a,b,c\n" + rows("S{i},{row}"), "--skip-rows 2"),
}

WITH_FLAGS = {
    "a question mark": ("a,b,c\n" + amid("1,?,2"), "--missing skip_row"),
    "a sentinel": (
        "a,b,c\n" + amid("1,-9999,2\n-9999.0,1,2\n1,2,Bad"),
        "--missing skip_row --na-values=-9999,bad",
    ),
    "a huge sentinel": ("a,b,c\n" + amid("1,1e308,2"), "--missing skip_row --na-values 1e308"),
    "a total in an ignored column": (
        "month,a,b,c\n" + amid("Totals,9,9,9", "{i},{row}"),
        "--ignore month --totals skip",
    ),
    "a sample named Sum": ("id,a,b,c\n" + rows("Sum,{row}"), "--totals use"),
    "labels like comments": ("id,a,b,c\n" + rows("# {i},{row}"), "--no-comments"),
}


def assert_right(info):
    assert (info["n_samples_seen"], info["n_features"]) == TABLE.shape
    np.testing.assert_allclose(info["explained_variance"], np.linalg.eigvalsh(np.cov(TABLE.T))[::-1])


@pytest.mark.parametrize("form", BY_DEFAULT)
def test_by_default(fitted, write, form):
    assert_right(fitted(write(BY_DEFAULT[form])))


@pytest.mark.parametrize("form", WITH_ADVICE)
def test_by_following_the_advice(cli, fitted, write, form):
    content, advice = WITH_ADVICE[form]
    assert f"give {advice}" in cli("fit", write(content), "-o", "state", code=3).stderr
    assert_right(fitted("table", *advice.split()))


@pytest.mark.parametrize("form", WITH_FLAGS)
def test_with_flags(fitted, write, form):
    content, flags = WITH_FLAGS[form]
    assert_right(fitted(write(content), *flags.split()))


@pytest.mark.parametrize("flags", ["--ignore month", "--keep month", "--columns a,b,c"])
def test_a_total_is_refused_whatever_its_column_is_used_for(cli, write, flags):
    write("month,a,b,c\n" + amid("Totals,9,9,9", "{i},{row}"))
    assert "marks a total" in cli("fit", "table", *flags.split(), "-o", "state", code=3).stderr


def test_fit_says_what_it_left_out(cli, write):
    report = cli("fit", write("Time (s),record,a,b,c\n" + rows("{i}.5,{i},{row}")), "-o", "state").stderr
    assert 'left out: "Time (s)" (a time), "record" (a counter)' in report


@pytest.mark.parametrize(
    ("name", "cell"), [("lifetime", "{i}"), ("Refractive index", "1.{i:02}"), ("idle time", "0")]
)
def test_a_reading_is_no_time_or_counter(fitted, write, name, cell):
    assert fitted(write(f"{name},a,b,c\n" + rows(cell + ",{row}")))["n_features"] == 4


def test_a_sample_may_equal_a_header_of_numbers(fitted, write):
    assert fitted(write("1,2,3\n3,1,2\n1,2,3\n2,5,4\n4,4,1\n"), "--header")["n_samples_seen"] == 4


@pytest.mark.parametrize("separator", [";", "\t"])
def test_the_first_number_with_a_mark_shows_the_decimal_mark(cli, fitted, write, separator):
    content = ("a;b\n" + "0;0\n" * 999 + "1,5;2,25\n").replace(";", separator)
    np.testing.assert_allclose(fitted(write(content))["mean"], [0.0015, 0.00225])
    assert "--decimal" in cli("fit", write(content + f"1.5{separator}2\n"), "-o", "other", code=3).stderr


@pytest.mark.parametrize(("grouping", "decimal"), [".,", ",."])
def test_a_mark_that_may_group_thousands_is_a_doubt(cli, fitted, write, grouping, decimal):
    write("a;b\n1;4_958\n2;3_000\n3;958\n".replace("_", grouping))
    assert f"--decimal {decimal}" in cli("fit", "table", "-o", "state", code=3).stderr
    assert fitted("table", "--decimal", decimal)["mean"] == [2, 2972]
