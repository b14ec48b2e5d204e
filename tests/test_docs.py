import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def pages_with(marker):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if marker in page.read_text()], ids=lambda page: page.name
    )


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pages_with("```python")
def test_python_examples(page):
    result = doctest.testfile(str(page), module_relative=False)
    assert (result.failed, result.attempted) == (0, page.read_text().count("\n>>> "))


@pages_with("```console")
def test_console_examples(page):
    examples = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", page.read_text(), re.MULTILINE)
    assert examples
    for command, output in examples:
        assert subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout == output
