"""The download, against a server on the loopback interface. No test reaches another host."""

import base64
import hashlib
import io
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from discotune.harness.corpora import downloader, fetch, fetch_corpus, load_corpus, releases
from discotune.harness.errors import InputError

RAW = "rst/gdtb/pdtb/raw/00/GUM_news_one"
FILES = {
    "LICENSE.txt": b"Terms.\n",
    "splits.md": b"## train\n\n  * GUM_news_one\n",
    RAW: b"It rained . We left .",
    RAW.replace("raw", "gold"): b"Implicit|||||||so|Contingency.Cause||||||0..11||||||12..21"
    + b"|" * 13,
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = unquote(urlsplit(self.path).path).lstrip("/")
        self.server.login = self.headers["Proxy-Authorization"]
        self.server.requests.append(name)
        faults = self.server.faults.get(name)
        fault = faults.pop(0) if faults else None if name in self.server.files else 404
        if isinstance(fault, int):
            self.send_response(fault)
            self.send_header("Retry-After", "7" if fault == 429 else "0")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        body = fault if isinstance(fault, bytes) else self.server.files[name]
        wanted = self.server.ranges and self.headers["Range"]
        start = int(wanted.removeprefix("bytes=").rstrip("-")) if wanted else 0
        self.server.starts.append((name, start))
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        self.wfile.write(body[start : start + 2] if fault == "cut" else body[start:])

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 32


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests = FILES, {}, []
        server.ranges, server.starts = True, []
        here = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(fetch, "_FILES", here)
        monkeypatch.setattr(fetch, "_ARCHIVE", f"{here}/all.tar.gz")
        editions = ("DISRPT", "DISRPT_SAMPLE", "DISRPT_2023")
        for name in ("GDTB", "TED_CDB", "TED_MDB", "DISCOGEM", *editions):
            monkeypatch.setenv(f"DISCOTUNE_{name}_URL", here)
        monkeypatch.setenv("DISCOTUNE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloader, "_RETRY", downloader._RETRY.new(backoff_factor=0))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def small_release(monkeypatch):
    def sha256(data):
        return hashlib.sha256(data).hexdigest()

    listing = "".join(f"{sha256(FILES[name])}  {name}\n" for name in sorted(FILES))
    monkeypatch.setattr(releases, "GUM_INDEX_SHA256", sha256(FILES["splits.md"]))
    release = replace(releases.RELEASES["gdtb"], sha256=sha256(listing.encode()))
    monkeypatch.setitem(releases.RELEASES, "gdtb", release)


def saved(tmp_path):
    return [path for path in (tmp_path / "cache").iterdir() if path.suffix != ".lock"]


def archive_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, data in {"other/large.bin": b"x" * 5000, **files}.items():
            member = tarfile.TarInfo(f"repository-commit/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def test_gdtb_is_one_archive_with_the_pinned_checksums_of_a_clone(server, corpora, monkeypatch):
    monkeypatch.delenv("DISCOTUNE_GDTB_URL")
    clone = corpora / "gum"
    wanted = [*clone.glob("rst/gdtb/pdtb/*/00/*"), clone / "LICENSE.txt", clone / "splits.md"]
    files = {path.relative_to(clone).as_posix(): path.read_bytes() for path in wanted}
    server.files = {"all.tar.gz": archive_of(files)}
    assert load_corpus("gdtb").digest == load_corpus(clone).digest
    assert load_corpus(clone).release == "commit 72ce5ac of amir-zeldes/gum"
    assert server.requests == ["all.tar.gz"]


@pytest.mark.parametrize(
    ("name", "folder", "upstream", "licence"),
    [
        ("ted-cdb", "ted-cdb", "", "states no licence"),
        ("discogem", "discogem", "", "states no licence"),
        ("discogem-qa", "discogem-qa", "QADiscourse_annotations/", "Pyatkin"),
        ("ted-mdb", "ted-mdb/English", "English/", "CC BY 4.0"),
        ("ted-mdb:tr", "ted-mdb/Turkish", "Turkish/", "CC BY 4.0"),
        ("disrpt-sample:eng.pdtb.tedm", "disrpt/eng.pdtb.tedm", "data/{}/", "CC BY 4.0"),
        ("disrpt-sample:ita.pdtb.luna", "disrpt-2025/ita.pdtb.luna", "data/{}/", "CC BY-NC-SA"),
        ("disrpt-sample:eng.erst.gentle", "disrpt-2025/eng.erst.gentle", "data/{}/", "Aoyama"),
        ("disrpt-sample:nld.rst.nldt", "disrpt-2025/nld.rst.nldt", "data/{}/", "Redeker"),
        ("disrpt-sample:zho.rst.sctb", "disrpt-2025/zho.rst.sctb", "data/{}/", "Cao"),
        ("disrpt-2023:nld.rst.nldt", "disrpt-2023/nld.rst.nldt", "data/{}/", "Redeker"),
    ],
)
def test_each_named_corpus_is_that_of_its_clone(server, corpora, name, folder, upstream, licence):
    clone = corpora / folder
    server.files = {
        upstream.format(clone.name)
        + path.relative_to(clone).as_posix().replace("63_w.txt", "63_w.txt   "): path.read_bytes()
        for path in clone.rglob("*.*")
    }
    fetched = fetch_corpus(name)
    assert licence in fetched.notice
    assert "no checksum" not in fetched.notice
    downloaded, cloned = load_corpus(name), load_corpus(clone)
    assert (downloaded.digest, downloaded.release) == (cloned.digest, cloned.release)
    assert releases.find_release(name).commit[:7] in cloned.release
    assert ("sample" in cloned.release) == ("sample" in name)
    assert len(server.requests) == len(set(server.requests))


def test_a_disrpt_corpus_without_a_pinned_checksum(server, tmp_path):
    header = b"doc\tunit1_txt\tunit2_txt\torig_label\tlabel\n"
    server.files = {
        f"data/fra.sdrt.own/fra.sdrt.own_{part}.rels": header + b"%b\ta\tb\tx\ty\n" % part.encode()
        for part in ("dev", "test")
    }
    fetched = fetch_corpus("disrpt:fra.sdrt.own")
    assert "no checksum" in fetched.notice
    assert sorted(load_corpus("disrpt:fra.sdrt.own").splits.values()) == ["dev", "test"]
    assert load_corpus("disrpt:fra.sdrt.own").release.startswith("DISRPT 2025 (commit 7e2b014")
    assert load_corpus(fetched.path).release == "DISRPT files of an unknown release"
    assert len(server.requests) == 3
    (fetched.path / "fra.sdrt.own_dev.rels").unlink()
    assert fetch_corpus("disrpt:fra.sdrt.own").downloaded
    with pytest.raises(InputError, match=r"unknown corpus 'disrpt:fra\.sdrt\.other'"):
        load_corpus("disrpt:fra.sdrt.other")
    assert len(saved(tmp_path)) == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [("disrpt:../x", "as in disrpt:nld"), ("ted-mdb:de", "clone"), ("ted-cbd", "mean 'ted-cdb'")],
)
def test_a_wrong_name_asks_for_nothing(server, name, message):
    with pytest.raises(InputError, match=message):
        load_corpus(name)
    assert server.requests == []


def test_a_folder_comes_before_a_download_of_its_name(server, tmp_path, monkeypatch):
    (tmp_path / "discogem").mkdir()
    (tmp_path / "discogem" / "own.csv").write_text("arg1,arg2,label\na,b,X\n")
    monkeypatch.chdir(tmp_path)
    assert (load_corpus("discogem").format, server.requests) == ("table", [])


@pytest.mark.usefixtures("small_release")
class TestSmallRelease:
    def test_it_is_downloaded_once_even_by_two_callers(self, server):
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(fetch_corpus, ["gdtb"] * 2))
        assert sorted(result.downloaded for result in results) == [False, True]
        assert "CC BY 4.0" in results[0].notice
        assert "Liu et al." in results[0].notice
        assert [r.arg2 for r in load_corpus("gdtb").relations] == ["We left ."]
        assert sorted(server.requests) == sorted(FILES)

    @pytest.mark.parametrize(
        ("name", "faults", "message"),
        [
            (RAW, [b"It snowed . We left ."], "fails its checksum"),
            ("splits.md", [b"## train\n * ../../elsewhere\n"], "fails its checksum"),
            (RAW, [b"x" * (1 << 20)], "fails its checksum"),
        ],
        ids=["altered", "altered-index", "huge"],
    )
    def test_a_bad_download_leaves_nothing(self, server, tmp_path, name, faults, message):
        server.faults[name] = list(faults)
        with pytest.raises(InputError, match=f"{message}.*git clone"):
            fetch_corpus("gdtb")
        assert saved(tmp_path) == []
        assert set(server.requests) <= set(FILES)

    @pytest.mark.parametrize(
        ("faults", "message", "ranges", "start"),
        [
            (["cut"] * 6, "Connection broken", True, 12),
            (["cut"] * 6, "Connection broken", False, 0),
            ([404], "Not Found", True, 0),
        ],
    )
    def test_a_failed_download_goes_on_where_it_ended(self, server, faults, message, ranges, start):
        server.faults[RAW], server.ranges = list(faults), ranges
        with pytest.raises(InputError, match=f"{message}.*same command goes on.*git clone"):
            fetch_corpus("gdtb")
        server.starts.clear()
        assert (fetch_corpus("gdtb").path / RAW).read_bytes() == FILES[RAW]
        assert server.starts == [(RAW, start)]

    def test_retry_after_is_honoured(self, server, monkeypatch):
        waits = []
        monkeypatch.setattr("time.sleep", waits.append)
        server.faults["splits.md"] = [429]
        assert fetch_corpus("gdtb").downloaded
        assert waits == [7]

    @pytest.mark.parametrize(
        "fault",
        [404, b"no archive", archive_of(FILES)[:-90], archive_of({**FILES, RAW: b"x"})],
        ids=["missing", "other", "cut", "altered"],
    )
    def test_a_bad_archive_gives_way_to_single_files(self, server, tmp_path, monkeypatch, fault):
        monkeypatch.delenv("DISCOTUNE_GDTB_URL")
        server.faults["all.tar.gz"] = [fault]
        assert (fetch_corpus("gdtb").path / RAW).read_bytes() == FILES[RAW]
        assert len(saved(tmp_path)) == 1

    def test_a_mirror_may_be_an_archive_within_the_limit(self, server, monkeypatch):
        monkeypatch.setenv("DISCOTUNE_GDTB_URL", fetch._ARCHIVE)
        server.files = {"all.tar.gz": archive_of({"../outside": b"", **FILES})}
        with monkeypatch.context() as limited:
            limited.setattr(fetch, "MAX_ARCHIVE", 1000)
            with pytest.raises(InputError, match="the limit is 1,000 bytes unpacked"):
                fetch_corpus("gdtb")
        folder = fetch_corpus("gdtb").path
        assert sum(path.is_file() for path in folder.parent.rglob("*[!k]")) == len(FILES)

    @pytest.mark.parametrize("limit", [(downloader, "MAX_FILE"), (fetch, "MAX_DOWNLOAD")])
    def test_a_download_stops_at_its_limit(self, server, tmp_path, monkeypatch, limit):
        monkeypatch.setattr(*limit, 1000)
        server.faults[RAW] = [b"x" * 2000]
        with pytest.raises(InputError, match=r"the limit is .*1,000"):
            fetch_corpus("gdtb")
        assert saved(tmp_path) == []

    def test_passing_faults_are_retried(self, server):
        server.faults[RAW] = [503, "cut"]
        assert (fetch_corpus("gdtb").path / RAW).read_bytes() == FILES[RAW]

    def test_the_proxy_of_the_environment_is_used(self, server, monkeypatch):
        monkeypatch.setenv("http_proxy", f"http://me:p%40ss@127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "elsewhere")
        assert fetch_corpus("gdtb").downloaded
        assert server.login == f"Basic {base64.b64encode(b'me:p@ss').decode()}"

    def test_an_interruption_while_writing_leaves_nothing(self, tmp_path, monkeypatch):
        def interrupt(*arguments):
            raise KeyboardInterrupt

        monkeypatch.setattr(Path, "write_bytes", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fetch_corpus("gdtb")
        assert saved(tmp_path) == []

    @pytest.mark.parametrize("name", [RAW, RAW + "_copy"])
    def test_a_damaged_cache_is_replaced(self, name):
        folder = fetch_corpus("gdtb").path
        (folder / name).write_text("edited")
        assert fetch_corpus("gdtb").downloaded
        assert [path.read_bytes() for path in (folder / RAW).parent.iterdir()] == [FILES[RAW]]

    def test_offline_the_cache_serves_or_the_message_offers_a_clone(self, server, monkeypatch):
        folder = fetch_corpus("gdtb").path
        server.shutdown()
        server.server_close()
        assert fetch_corpus("gdtb").path == folder
        monkeypatch.setenv("DISCOTUNE_CACHE", str(folder.parent / "empty"))
        with pytest.raises(InputError, match=r"cannot download.*git clone.*pass the folder"):
            load_corpus("gdtb")


def test_an_unwritable_cache_and_an_unknown_name(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(InputError, match="Set DISCOTUNE_CACHE"):
        fetch_corpus("gdtb")
    with pytest.raises(InputError, match="Did you mean 'gdtb'"):
        fetch_corpus("pdtb")
