"""Files that 0.2.0 wrote open whole, and go on as their objects would."""

import pickle
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import streampca

FOLDER = Path(__file__).parents[1] / "format2"
OBJECTS = runpy.run_path(FOLDER / "write.py")["OBJECTS"]
LOADERS = {".state": streampca.load, ".model": streampca.load_model, ".monitor": streampca.load_monitor}


def outcome(name, value, rest):
    if name == "adaptive.monitor":
        return [value.step(row).index for row in rest]
    if name == "trained.monitor":
        return value.check(rest).index
    return value.transform(rest) if name.endswith(".model") else value.partial_fit(rest).explained_variance_


@pytest.mark.parametrize("name", OBJECTS)
def test_a_file_and_a_pickle_of_each_kind(name):
    make, rows = OBJECTS[name]
    expected = outcome(name, make(rows[:500]), rows[500:])
    loaded = LOADERS[Path(name).suffix](FOLDER / name)
    assert loaded.metadata_ == {"rows": "500"}
    np.testing.assert_allclose(outcome(name, loaded, rows[500:]), expected, rtol=1e-5, atol=1e-9)
    # A pickle's blocks close at other rows, which shows in what is truncated or imputed.
    unpickled = pickle.loads((FOLDER / "all.pickle").read_bytes())[name]
    np.testing.assert_allclose(outcome(name, unpickled, rows[500:]), expected, rtol=1e-2, atol=1e-9)


def test_the_commands_jobs(cli):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    rows = Path("rows.csv").read_text()
    assert (
        cli("monitor", "--adaptive", "--state", "job.monitor", stdin=rows.encode())
        .stdout.splitlines()[1]
        .startswith("121,")
    )
    Path("rows.csv").write_text(rows * 2)
    assert "240 rows" in cli("fit", "rows.csv", "-k", 2, "--resume", "-o", "job.state").stderr
