"""The snippets in the README and docs run as they stand."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(language):
    found = {page.name: re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S) for page in PAGES}
    return [pytest.param(blocks, id=name) for name, blocks in found.items() if blocks]


@pytest.mark.parametrize("blocks", snippets("python"))
def test_python_snippets(blocks, tmp_path):
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)


@pytest.mark.parametrize("blocks", snippets("console"))
def test_command_snippets(blocks, tmp_path, command):
    (tmp_path / "data").symlink_to(ROOT / "data")
    script = "\n".join(line[2:] for line in "".join(blocks).splitlines() if line.startswith("$ "))
    path = f"{shlex.quote(str(Path(command).parent))}{os.pathsep}$PATH"
    subprocess.run(["sh", "-ec", f"PATH={path}\n{script}"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("blocks", snippets("cpp"))
def test_cpp_snippets_are_quoted_from_programs_that_run_as_tests(blocks):
    programs = ["".join(path.read_text().split()) for path in (ROOT / "examples").glob("*.cpp")]
    for block in blocks:
        assert any("".join(block.split()) in program for program in programs), block


def test_the_gallery_draws(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/gallery.py", tmp_path / "gallery.png"], check=True)
    assert (tmp_path / "gallery.png").stat().st_size > 50_000
