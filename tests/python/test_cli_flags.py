import json
import os

import numpy as np
import pytest

ROWS = "a,b\n" + "".join(f"{i % 7}.5,{i * i % 11}\n" for i in range(20))


def test_whole_numbers_are_decimal(fitted, write):
    info = fitted(write(ROWS), "--skip-rows", "010", "--no-header", "--block-rows", "010")
    assert info["n_samples_seen"] == 11
    assert info["options"]["block_rows"] == 10


@pytest.mark.parametrize("flag", ["-k", "--half-life", "--skip-rows", "--checkpoint-every", "--columns"])
def test_an_empty_value_is_refused(cli, write, flag):
    cli("fit", write(ROWS), flag, "", "-o", "state", code=2)


@pytest.mark.parametrize("words", [("-k", "0x1"), ("-k", "1.5"), ("--skip-rows", "-1"), ("--solver", "fast")])
def test_a_malformed_value_is_refused(cli, write, words):
    cli("fit", write(ROWS), *words, "-o", "state", code=2)


def test_every_option_is_a_flag_and_is_in_the_json(fitted, write):
    flags = (
        "-k 1 --variance-fraction 0.5 --no-center --standardize --whiten --solver truncated --half-life 1e2"
    )
    flags += " --missing skip-row --extra-components 1 --block-rows 4"
    given = {
        "n_components": 1,
        "variance_fraction": 0.5,
        "center": False,
        "standardize": True,
        "whiten": True,
        "solver": "truncated",
        "half_life": 100,
        "missing": "skip_row",
        "extra_components": 1,
        "block_rows": 4,
    }
    assert fitted(write(ROWS), *flags.split())["options"].items() >= given.items()


def test_scores_can_be_rebuilt_from_the_json(cli, fitted, write):
    info = fitted(write(ROWS), "--whiten")
    assert (info["options"]["whiten"], info["options"]["center"], info["options"]["half_life"]) == (
        True,
        True,
        None,
    )
    rows = np.loadtxt("table", delimiter=",", skiprows=1)
    scores = (rows - info["mean"]) @ np.transpose(info["components"]) / np.sqrt(info["explained_variance"])
    printed = cli("transform", "state", "table").stdout.splitlines()[1:]
    np.testing.assert_allclose(np.loadtxt(printed, delimiter=","), scores, atol=1e-12)


def test_a_latin_1_name_can_be_ignored_and_the_job_resumed(cli, write):
    write(b"a,b,\xb0C\n1,2,3\n2,1,5\n4,4,1\n")
    for _ in range(2):
        cli("fit", "table", "--ignore", os.fsdecode(b"\xb0C"), "--resume", "-o", "state")
    assert json.loads(cli("info", "state", "--json").stdout)["feature_names"] == ["a", "b"]


@pytest.mark.parametrize("control", ["\x1b", "\x7f", "\x9b"])
def test_control_characters_are_escaped(cli, write, control):
    name = f"a{control}2J"
    printed = cli("fit", write(ROWS.replace("a", name)), "-o", "state").stderr
    printed += cli("transform", "state", write(ROWS, name), code=3).stderr
    for flags in ((), ("--loadings",), ("--json",)):
        printed += (last := cli("info", "state", *flags).stdout)
    assert control not in printed
    assert json.loads(last)["feature_names"] == [name, "b"]
