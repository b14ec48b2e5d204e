"""Sources by URL: in fsspec's memory, and on a web server of our own that may misbehave."""

import contextlib
import multiprocessing
import pickle
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import numpy as np
import pytest
import scipy.sparse
from annotated import assert_same, read, sample, write

import sptstore as spt
from sptstore.cli import main

MATRIX = scipy.sparse.random_array((2000, 500), density=0.1, format="csr", rng=0)
NAMES = ["a.spt", "a.h5ad", "a.zarr", "a.zarr.zip"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.server.folder / self.path.partition("?")[0].lstrip("/")
        server.requests.append(self.path)
        if server.token != self.headers["Token"] or not path.is_file():
            self.send_error(404 if server.token == self.headers["Token"] else 403)
            return
        content = path.read_bytes()
        if wanted := server.has_ranges and re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or ""):
            first, last = wanted.groups()
            content = content[int(first) : int(last) + 1 if last else None] if first else content[-int(last) :]
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            is_dropped = len(content) > 10_000 and server.drops > 0
            server.drops -= is_dropped
            self.wfile.write(content[: len(content) // 2] if is_dropped else content)

    do_HEAD = do_GET

    def log_message(self, *_arguments):
        pass


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for name in [*NAMES, "a.mtx.gz"]:
        spt.save(folder / name, MATRIX, fsync=False)
    write(sample(extras=["layers", "columns"]), folder / "whole.zarr")
    return folder


@pytest.fixture
def server(folder, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.requests, server.has_ranges, server.drops, server.token = folder, [], True, 0, None
        server.url, server.handle_error = f"http://127.0.0.1:{server.server_port}", lambda *_request: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def assert_rows(tensor, rows=slice(None)):
    assert (tensor.to_layout("csr").to_scipy() != MATRIX[rows]).nnz == 0


@pytest.mark.parametrize("name", [*NAMES, "a.mtx.gz"])
def test_memory(folder, name):
    fsspec.filesystem("memory").put(str(folder / name), f"/served/{name}", recursive=True)
    try:
        assert_rows(spt.load(f"memory://served/{name}"))
        assert_rows(spt.load(f"memory://served/{name}", select=([7, 3],)), [7, 3])
    finally:
        fsspec.filesystem("memory").rm("/served", recursive=True)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("fault", [{}, {"has_ranges": False}, {"drops": 2}], ids=str)
def test_a_web_server(server, name, fault):
    vars(server).update(fault)
    with spt.open(f"{server.url}/{name}") as lazy:
        assert_rows(lazy[[1500, 2]], [1500, 2])
    assert_rows(spt.load(f"{server.url}/{name}"))
    assert server.drops == 0


@pytest.mark.parametrize(
    "url",
    [
        "{}/sample/matrix.mtx.gz",
        "{}/sample/matrix.mtx.gz?download=1",
        "{}/sample/matrix%2Emtx%2Egz",
        "zip://matrix.mtx.gz::{}/sample.zip",
    ],
)
def test_a_matrix_has_the_lists_beside_its_url(server, tmp_path, url):
    labels = [f"gene{number}" for number in range(2000)], [f"cell{number}" for number in range(500)]
    spt.save(f"{server.folder}/sample/", MATRIX, labels=labels, dim_names=("features", "cells"), overwrite=True)
    shutil.make_archive(server.folder / "sample", "zip", server.folder / "sample")
    spt.convert(url.format(server.url), tmp_path / "cells.h5ad")
    found = read(tmp_path / "cells.h5ad")
    assert (list(found.var_names), list(found.obs_names)) == labels
    assert (found.X != MATRIX.T).nnz == 0


@pytest.mark.parametrize("name", ["a.zarr", "a.zarr/"])
def test_every_request_for_a_store_has_its_query(server, name):
    assert_rows(spt.load(f"{server.url}/{name}?token=secret"))
    assert all(request.endswith("?token=secret") for request in server.requests)


@pytest.mark.parametrize("status", [400, 403, 429, 503])
def test_a_busy_server_does_not_pass_for_one_without_lists(server, tmp_path, monkeypatch, status):
    monkeypatch.setattr(Handler, "send_error", lambda self, _status: BaseHTTPRequestHandler.send_error(self, status))
    with pytest.raises(OSError, match=f"HTTP {status}") if status > 403 else contextlib.nullcontext():
        spt.convert(f"{server.url}/a.mtx.gz", tmp_path / "a.h5ad")


def test_a_query_after_a_slash_is_no_store(server, monkeypatch):
    def by_query(self):
        self.path = self.path.replace("/download/?file=", "/")
        Handler.do_HEAD(self)

    monkeypatch.setattr(Handler, "do_GET", by_query)
    assert_rows(spt.load(f"{server.url}/download/?file=a.mtx.gz"))


def test_a_list_may_be_given_by_its_url(server, tmp_path):
    names = [f"gene{number}" for number in range(2000)]
    (server.folder / "rows.txt").write_text("\n".join(names))
    spt.convert(f"{server.url}/a.mtx.gz", tmp_path / "a.spt", labels=(f"{server.url}/rows.txt", None))
    assert spt.read_labels(tmp_path / "a.spt")[0]["name"].tolist() == names


def test_the_command_takes_lists_by_url_and_names_no_file_by_a_query(server, tmp_path):
    (server.folder / "columns.txt").write_text("".join(f"c{number}\n" for number in range(500)))
    source, labels = f"{server.url}/a.mtx.gz?token=a.secret", f",{server.url}/columns.txt"
    assert main(["convert", source, "--out-dir", str(tmp_path), "--to", "spt", "--labels", labels]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["a.spt"]
    assert spt.read_labels(tmp_path / "a.spt")[1]["name"][-1] == "c499"


def test_loading_a_matrix_asks_for_no_lists(server):
    assert_rows(spt.load(f"{server.url}/a.mtx.gz"))
    assert set(server.requests) == {"/a.mtx.gz"}


def test_ten_rows_take_at_most_ten_requests(server):
    with spt.open(f"{server.url}/a.spt") as lazy:
        assert_rows(lazy[1000:1010], slice(1000, 1010))
    assert len(server.requests) <= 10


@pytest.mark.parametrize("name", NAMES)
def test_a_server_that_keeps_dropping_is_an_os_error(server, name):
    server.drops = 1000
    with pytest.raises(OSError, match=rf"the transfer failed.*{name}"):
        spt.load(f"{server.url}/{name}")


@pytest.mark.parametrize("name", ["b.spt", "b.zarr"])
def test_an_error_shows_no_secret(server, name):
    with pytest.raises(FileNotFoundError) as caught:
        spt.load(f"{server.url.replace('//', '//me:secret@')}/{name}?token=secret")
    assert (caught.value.filename, "secret" in str(caught.value)) == (f"{server.url}/{name}", False)


def rows_in_child(lazy, answers):
    answers.put(lazy[[1999]])


@pytest.mark.parametrize("name", NAMES)
def test_a_lazy_tensor_pickles_and_forks_with_its_storage_options(server, name):
    server.token, context = "open sesame", multiprocessing.get_context("fork")
    with pytest.raises(PermissionError):
        spt.open(f"{server.url}/{name}")
    with spt.open(f"{server.url}/{name}", storage_options={"headers": {"Token": server.token}}) as lazy:
        with pickle.loads(pickle.dumps(lazy)) as copy:
            assert_rows(copy[[5]], [5])
        (child := context.Process(target=rows_in_child, args=(lazy, answers := context.Queue()))).start()
        assert_rows(answers.get(timeout=60), [1999])
        child.join()
        assert_rows(lazy[[700]], [700])


def test_the_command_takes_a_part_of_a_whole_anndata(server, tmp_path):
    server.token, target = "a", str(tmp_path / "b.h5ad")
    settings = '--storage-options={"headers": {"Token": "a"}}'
    assert main(["convert", f"{server.url}/whole.zarr", target, "--select", "1:3", settings]) == 0
    assert_same(read(target), sample(extras=["layers", "columns"])[1:3].copy())


def test_a_store_that_cannot_be_listed_is_not_converted_in_part(server, tmp_path):
    server.folder = tmp_path
    (write(sample(extras=["layers"]), tmp_path / "a.zarr") / ".zmetadata").unlink()
    with pytest.raises(spt.FormatError, match="consolidate_metadata"):
        spt.convert(f"{server.url}/a.zarr", tmp_path / "b.h5ad")


def test_a_url_is_no_target_and_needs_its_extra(monkeypatch):
    with pytest.raises(ValueError, match="a URL can only be read"):
        spt.save("memory://a.spt", np.eye(2))
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'sptstore\[url\]'"):
        spt.load("memory://a.spt")
