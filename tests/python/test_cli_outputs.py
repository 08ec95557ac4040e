"""What an output may replace, and who may write it."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

ROWS = "a,b\n" + "".join(f"{i % 7}.5,{i * i % 11}\n" for i in range(50))

# With NFS set, an exclusive lock needs a descriptor that is open for writing. Otherwise there are no locks.
MOCK_FLOCK = """
#include <dlfcn.h>
#include <fcntl.h>
#include <cerrno>
#include <cstdlib>
extern "C" int flock(int descriptor, int operation) {
  const bool nfs = std::getenv("NFS") != nullptr;
  if (!nfs || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
    errno = nfs ? EBADF : ENOLCK;
    return -1;
  }
  return reinterpret_cast<int (*)(int, int)>(dlsym(RTLD_NEXT, "flock"))(descriptor, operation);
}
"""


@pytest.fixture(autouse=True)
def files(cli, write):
    cli("fit", write(ROWS, "y.csv"), "-o", "m.pca")


@pytest.fixture
def shell(command):
    def run(line):
        return subprocess.run(["sh", "-c", f'"$0" {line}', command], timeout=60).returncode

    return run


@pytest.fixture
def mock_flock(unsanitized, tmp_path_factory, monkeypatch):
    library = tmp_path_factory.mktemp("mock") / "flock.so"
    subprocess.run(
        ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", library], input=MOCK_FLOCK.encode(), check=True
    )
    monkeypatch.setenv("LD_PRELOAD", str(library))


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("output", ["/dev/stdout >>", "/dev/fd/3 3>>", "link >>", "/dev/stderr 2>>", "- >>"])
def test_a_descriptor_is_written_where_the_shell_left_it(cli, shell, write, output):
    write("earlier\n", "all.csv")
    Path("link").symlink_to("/dev/stdout")
    assert shell(f"transform m.pca y.csv -o {output} all.csv") == 0
    assert Path("all.csv").read_text() == "earlier\n" + cli("transform", "m.pca", "y.csv").stdout


@pytest.mark.parametrize(
    "line",
    [
        "transform m.pca -o y.csv < y.csv",
        "transform m.pca /dev/stdin -o hard.csv < y.csv",
        "transform m.pca y.csv >> soft.csv",
        "monitor m.pca /dev/null --calibrate - -o y.csv < y.csv",
        "fit --force -o soft.csv < y.csv",
        "transform m.pca y.csv -o other.pca",
        "inverse m.pca y.csv -o other.model",
        "monitor m.pca y.csv >> other.pca",
        "info m.pca >> m.pca",
        "export m.pca --force -o /dev/stdout >> y.csv",
    ],
)
def test_no_output_harms_an_input_or_a_state(cli, shell, line):
    os.link("y.csv", "hard.csv")
    Path("soft.csv").symlink_to("y.csv")
    cli("fit", "y.csv", "-o", "other.pca")
    cli("export", "m.pca", "-o", "other.model")
    before = contents()
    assert shell(line) == 6
    assert contents() == before


def test_a_table_replaces_a_table_and_a_merge_may_replace_its_shard(cli, write):
    cli("transform", "m.pca", "y.csv", "-o", write("old\n", "scores.csv"))
    assert Path("scores.csv").read_text().startswith("PC1,PC2\n")
    cli("fit", write(ROWS + "1,1\n"), "-o", "new.pca")
    cli("merge", "m.pca", "new.pca", "-o", "m.pca", "--force")
    assert "101 rows" in cli("info", "m.pca").stdout


@pytest.mark.parametrize("flags", [(), ("--checkpoint-every", "1000")])
def test_a_forced_fit_that_stops_early_leaves_the_finished_state(cli, command, feed, flags):
    before = contents()
    with subprocess.Popen([command, "fit", "--force", "-o", "m.pca", *flags], stdin=subprocess.PIPE) as job:
        feed(job, (ROWS * 12).encode())
        feed(job, b"1,2")
        job.terminate()
        job.wait(10)
    assert contents() == before
    assert job.returncode == -signal.SIGTERM
    cli("fit", "--force", "-o", "m.pca", *flags, stdin=(ROWS + "oops\n").encode(), code=3)
    assert contents() == before


def second_job_is_kept_out(cli, command, feed, first, second):
    with subprocess.Popen([command, "fit", "-o", first], stdin=subprocess.PIPE) as job:
        feed(job, ROWS.encode())
        assert "in use" in cli("fit", "y.csv", "--force", "-o", second, code=6).stderr
    assert job.returncode == 0


def test_a_link_and_its_future_target_share_a_lock(cli, command, feed):
    Path("link").symlink_to("target")
    second_job_is_kept_out(cli, command, feed, "link", "target")
    assert Path("link").is_symlink()


def test_locks_hold_on_nfs(cli, command, feed, mock_flock, monkeypatch, wait_until):
    monkeypatch.setenv("NFS", "1")
    second_job_is_kept_out(cli, command, feed, "state", "state")

    flags = [command, "transform", "m.pca", "-o", "out.csv"]
    with subprocess.Popen(flags, stdin=subprocess.PIPE) as first:
        feed(first, ROWS.encode())
        wait_until(lambda: any(path.stat().st_size for path in Path().glob(".streampca-*")))
        second = subprocess.Popen([*flags, "y.csv"])
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(0.5)
    assert (first.returncode, second.wait(10)) == (0, 0)


@pytest.mark.parametrize("words", [("fit", "y.csv"), ("transform", "m.pca", "y.csv")])
def test_a_lock_that_cannot_be_taken_is_an_error(cli, mock_flock, words):
    before = contents()
    assert "cannot lock" in cli(*words, "-o", "out", code=5).stderr
    assert contents() == before
