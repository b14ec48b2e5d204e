"""Members of tar archives."""

import gzip
import io
import tarfile

import numpy as np
import pytest
from helpers import BANNER, DATA, listed, read

import sptstore as spt

MATRIX, OTHER = (f"{BANNER}2 2 1\n1 2 {value}\n".encode() for value in (5, 7))
SUITE = {"web/._web.mtx": b"\0", "web/web_b.mtx": OTHER, "web/web.mtx": MATRIX, "web/README.txt": b"Hello"}


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def tar(members, compression=""):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, data in members.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
def test_suitesparses_matrix_is_read_in_place(compression, tmp_path):
    (path := tmp_path / "download").write_bytes(tar(SUITE, compression))
    assert listed(spt.load(path)) == listed(spt.load(Pipe(path.read_bytes()))) == [((0, 1), 5)]
    assert listed(spt.load(path, key="./web/web_b.mtx", axes=(1, 0), layout="coo")) == [((1, 0), 7)]
    found = [(facts.key, facts.value_range) for facts in spt.info(path, scan=True)]
    assert found == [("web/web_b.mtx", (7, 7)), ("web/web.mtx", (5, 5))]
    spt.convert(path, tmp_path / "a.mtx", source_key="web/web.mtx")
    assert (tmp_path / "a.mtx").read_bytes() == MATRIX and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "name", ["square.rb", "scipy.npz", "default_save.mat", "edge_list.edges", "csr_shape_dataset.h5"]
)
def test_the_only_candidate_may_have_any_format(name):
    path = DATA / "reported" / name
    data = tar({"README": b"Hello", f"a/{name}.gz": gzip.compress(path.read_bytes())}, "gz")
    (facts,) = spt.info(io.BytesIO(data))
    assert read(data).equals(spt.load(path)) and read(data, key=facts.key).equals(spt.load(path))


def test_a_choice_is_never_guessed():
    data = tar({"a.mtx": MATRIX, "b.mtx": OTHER})
    for key in (None, "c.mtx"):
        with pytest.raises(spt.FormatError, match=r"`key` to one of a.mtx, b.mtx"):
            read(data, key=key)
    with pytest.raises(spt.FormatError, match=r"`key` to one of a.mtx"):
        spt.load(Pipe(tar({"a.mtx": MATRIX})))
    with pytest.raises(spt.FormatError, match=r"b.mtx, line 3"):
        read(tar({"b.mtx": MATRIX.replace(b"5", b"x")}))


def test_damage_is_found_wherever_it_is():
    noise = np.random.default_rng(0).bytes(1 << 18)
    data = tar(SUITE | {"web/noise": noise}, "gz")
    for damaged in (data[:-9], data[:-5] + bytes([data[-5] ^ 1]) + data[-4:], tar({"a/a.mtx": MATRIX})[:540]):
        with pytest.raises(spt.FormatError, match="damaged or cut short"):
            read(damaged)


@pytest.mark.parametrize("name", ["scipy.npz", "default_save.mat", "csr_shape_dataset.h5"])
def test_a_plain_archives_members_are_not_copied(name, monkeypatch, tmp_path):
    path = DATA / "reported" / name
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    assert read(tar({"README": b"Hello", name: path.read_bytes()})).equals(spt.load(path))
