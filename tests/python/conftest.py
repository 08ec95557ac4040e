import contextlib
import fcntl
import json
import os
import subprocess
import termios
import time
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


@pytest.fixture
def fitted(cli):
    """Fits with these words, and returns `info --json`."""

    def run(*words, **keywords):
        cli("fit", *words, "-o", "state", "--force", **keywords)
        return json.loads(cli("info", "state", "--json").stdout)

    return run


@pytest.fixture
def write(cli):
    """Writes text or bytes into the command's folder, and returns the file's name."""

    def run(content, name="table"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return run


@pytest.fixture
def feed():
    """Writes to a job's input, and returns once the job has read all of it or has ended."""

    def run(job, piece):
        with contextlib.suppress(BrokenPipeError):
            while piece:
                piece = piece[os.write(job.stdin.fileno(), piece) :]
        while any(fcntl.ioctl(job.stdin, termios.FIONREAD, bytes(4))) and job.poll() is None:
            time.sleep(0.0002)

    return run


@pytest.fixture
def wait_until():
    def run(condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.001)

    return run


@pytest.fixture
def unsanitized():
    if "STREAMPCA_SANITIZED" in os.environ:
        pytest.skip("the sanitizers need to load first, and hold on to freed memory")
