import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

os.environ["MPLBACKEND"] = "Agg"
ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def X():
    return np.random.default_rng(0).standard_normal((1500, 6)) * np.arange(6, 0, -1) + 10


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def command():
    return os.environ.get("STREAMPCA_COMMAND", str(ROOT / "build/release/src/cli/streampca"))


@pytest.fixture
def cli(command, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0, stdin=b""):
        result = subprocess.run([command, *map(str, words)], input=stdin, capture_output=True, timeout=60)
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert result.returncode == code, result.stderr
        return result

    return run
