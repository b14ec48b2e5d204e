"""A file object may give fewer bytes than were asked for, as that of a URL does."""

import io
import shutil

import pytest
import scipy.io
import scipy.sparse

import sptstore as spt

MATRIX = scipy.sparse.random_array((300, 200), density=0.1, format="csr", rng=0)
NAMES = ["a.mtx", "a.mtx.gz", "a.tns.zst", "a.spt", "a.h5", "a.h5ad", "a.npz", "a.mlir", "a.zarr.zip", "a.mat"]


class ShortReads(io.RawIOBase):
    def __init__(self, path, most):
        self.content, self.name, self.most = io.BytesIO(path.read_bytes()), path.name, most
        self.seek, self.tell = self.content.seek, self.content.tell

    def readable(self):
        return True

    def seekable(self):
        return True

    def readinto(self, buffer):
        return self.content.readinto(memoryview(buffer).cast("B")[: self.most])


@pytest.mark.parametrize("most", [7, 5000])
@pytest.mark.parametrize(
    ("name", "archive"),
    [*((name, None) for name in NAMES), *((name, kind) for name in NAMES[:5] for kind in ("tar", "gztar", "zip"))],
)
def test_every_format_is_read_whole(tmp_path, name, archive, most):
    (folder := tmp_path / "files").mkdir()
    if (path := folder / name).suffix == ".mat":
        scipy.io.savemat(path, {"A": MATRIX})
    else:
        spt.save(path, MATRIX, fsync=False)
    if archive:
        path = tmp_path / shutil.make_archive(tmp_path / "packed", archive, folder)
    assert (spt.load(ShortReads(path, most), layout="csr").to_scipy() != MATRIX).nnz == 0
