import warnings

import pytest

import sptstore as spt


@pytest.fixture(autouse=True)
def in_a_folder_without_warnings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="error", category=spt.DataWarning):
        yield
