"""`warpsmith-ray` on a cluster of two workers on this machine."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import made
import psutil
import pytest
import warpsmith
from made import FLAG
from moto.server import DomainDispatcherApplication, create_backend_app
from pyarrow import fs, parquet
from warpsmith.cluster._pool import Pool, pool_for
from warpsmith.cluster._store import Store
from werkzeug.serving import make_server


@pytest.fixture(scope="module")
def head(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """Starts the cluster, and gives its address."""
    home = tmp_path_factory.mktemp("home")
    # Without this file Ray asks the metadata services of three clouds where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "HOME": str(home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "AWS_EC2_METADATA_DISABLED": "true",
        }.items():
            patch.setenv(name, value)
        import ray

        yield ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False).address_info["gcs_address"]
        ray.shutdown()


def start(head: str, *words: object) -> subprocess.Popen[str]:
    line = [made.SCRIPTS / "warpsmith-ray", "--address", head, "--workers", "2", *map(str, words)]
    return subprocess.Popen(line, stderr=subprocess.PIPE, text=True)


def finish(run: subprocess.Popen[str], status: int = 0) -> str:
    said = run.communicate()[1]
    assert run.returncode == status, said
    return said


def rows(results: Path) -> list[dict[str, Any]]:
    found = [json.loads(line) for part in results.glob("*.jsonl") for line in part.read_text().splitlines()]
    return sorted(found, key=lambda row: row["file"])


def flags_of(results: Path) -> list[tuple[str, str]]:
    return [(row["file"], row["findings"][0]["flags"][0]) for row in rows(results)]


def busy_workers() -> list[psutil.Process]:
    """Those of this test's own cluster that are in the middle of a batch."""
    busy = []
    for process in psutil.Process().children(recursive=True):
        try:
            if " ".join(process.cmdline()).strip() == "ray::Searcher.search":
                busy.append(process)
        except psutil.NoSuchProcess:
            continue
    return busy


def test_a_killed_workers_files_come_exactly_once(head: str, tmp_path: Path) -> None:
    flags, out = made.case(tmp_path / "case", 96, side=200), tmp_path / "out"
    run = start(head, tmp_path / "case", tmp_path / "results", "--out", out)
    made.wait_until(lambda: run.poll() is not None or len(list(out.glob("*"))) > 8 and len(busy_workers()) == 2)
    busy_workers()[0].kill()
    assert len(list(out.glob("*"))) < len(flags) - 8
    assert "96 files: 96 with findings, 0 with an error" in finish(run)
    assert flags_of(tmp_path / "results") == sorted(flags.items())
    assert all(
        flags[row["file"]].encode() in (out / row["saved"][0]).read_bytes() for row in rows(tmp_path / "results")
    )


def test_a_second_run_goes_on_where_the_first_was_stopped(head: str, tmp_path: Path) -> None:
    flags, out, results = made.case(tmp_path / "case", 64, side=200), tmp_path / "out", tmp_path / "results"
    words = tmp_path / "case", results, "--out", out
    run = start(head, *words)
    made.wait_until(lambda: run.poll() is not None or len(list(out.glob("*"))) > 24)
    run.send_signal(signal.SIGINT)
    finish(run, 130)
    done = rows(results)
    assert 0 < len(done) < len(flags)
    (tmp_path / "case" / done[0]["file"]).write_text("This would give no flag if it were searched again.")
    assert f"{len(done)} files are done, and {len(flags) - len(done)} are left" in finish(start(head, *words))
    assert flags_of(results) == sorted(flags.items())
    assert "and 0 are left" in finish(start(head, *words))
    assert "differs in: quick" in finish(start(head, *words, "--quick"), 2)
    next(results.glob("*.jsonl")).write_text('{"file": "cut')
    assert "is damaged; delete it" in finish(start(head, *words), 2)


def test_a_bad_file_is_one_row_of_parquet(head: str, tmp_path: Path) -> None:
    case = tmp_path / "case"
    flags = {name: [flag] for name, flag in made.case(case, 3).items()}
    (case / "broken").symlink_to("nowhere")
    (case / "empty").touch()
    with (case / "huge").open("wb") as file:
        file.truncate(2 << 40)
    for name in b"\xe9", rb"\xe9":
        (case / os.fsdecode(name)).write_text(FLAG)
    flags |= {"broken": [], "empty": [], "huge": [], r"\xe9": [FLAG], r"\\xe9": [FLAG]}
    for _ in range(2):
        said = finish(start(head, case, tmp_path / "results", "--format", "parquet"))
        assert "8 files: 5 with findings, 2 with an error" in said
    table = parquet.read_table(tmp_path / "results").to_pylist()
    assert sorted((row["file"], row["flags"]) for row in table) == sorted(flags.items())
    errors = {row["file"]: row["error"] for row in table if row["error"]}
    assert "limit" in errors["huge"] and "No such file" in errors["broken"]
    row = next(row for row in table if row["file"] == "0/picture-0.png")
    assert warpsmith.replay(case / row["file"], row["findings"][0]["steps"]).decode() == flags[row["file"]][0]
    assert json.loads(row["report"])["stats"]["layouts"] > 0


class Bucket:
    """A mock of S3 that holds a case. `before_read` is told each file that is read, and may give a failing status."""

    def __init__(self, folder: Path) -> None:
        self.before_read: Callable[[str], str | None] = lambda _: None
        self._mock, self._folder = DomainDispatcherApplication(create_backend_app), folder
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        query = f"?scheme=http&region=us-east-1&endpoint_override=127.0.0.1:{self.server.port}"
        self._name = uuid.uuid4().hex
        self.store, _ = fs.FileSystem.from_uri(f"s3://me:secret@{self._name}{query}&allow_bucket_creation=true")
        self.store.create_dir(self._name)
        self.flags = made.case(folder / "case", 12)
        for name in self.flags:
            with self.store.open_output_stream(f"{self._name}/case/{name}") as stream:
                stream.write((folder / "case" / name).read_bytes())
        self.case, self.results = (f"s3://me:secret@{self._name}/{own}{query}" for own in ("case", "results"))

    def _answer(self, request: dict[str, Any], respond: Callable[..., object]) -> Iterable[bytes]:
        name = request["PATH_INFO"].partition("/case/")[2]
        if request["REQUEST_METHOD"] == "GET" and name and (status := self.before_read(name)):
            respond(status, [("Content-Length", "0")])
            return []
        return self._mock(request, respond)

    def copy_of_results(self) -> Path:
        (copy := self._folder / "results").mkdir()
        fs.copy_files(f"{self._name}/results", str(copy), self.store, fs.LocalFileSystem())
        return copy


@pytest.fixture
def bucket(head: str, tmp_path: Path) -> Iterator[Bucket]:
    """It needs the environment that `head` sets."""
    yield (own := Bucket(tmp_path))
    own.server.shutdown()


def test_a_file_that_the_store_fails_to_give_is_not_done(head: str, bucket: Bucket) -> None:
    once, always, *_ = bucket.flags
    failures = {once: iter(["403 Forbidden"]), always: itertools.repeat("403 Forbidden")}
    bucket.before_read = lambda name: next(failures.get(name, iter(())), None)
    said = finish(start(head, bucket.case, bucket.results), 2)
    assert f"cannot read {always}: " in said and "1 of 12 files could not be read" in said
    failures.clear()
    assert "11 files are done, and 1 are left" in finish(start(head, bucket.case, bucket.results))
    results = bucket.copy_of_results()
    assert flags_of(results) == sorted(bucket.flags.items())
    assert "secret" not in (results / "_run.json").read_text()


def test_a_file_that_kills_its_workers_gets_an_error(head: str, bucket: Bucket, tmp_path: Path) -> None:
    greedy, deaths = min(bucket.flags), []

    def kill_the_reader(name: str) -> None:
        """As Ray and the kernel do when memory runs out."""
        for worker in busy_workers() if name == greedy else ():
            deaths.append(worker.pid)
            worker.kill()

    bucket.before_read = kill_the_reader
    said = finish(start(head, bucket.case, tmp_path / "results", "--workers", 1))
    assert "12 files: 11 with findings, 1 with an error" in said and len(set(deaths)) == 4
    first, *others = rows(tmp_path / "results")
    assert (first["file"], first["complete"]) == (greedy, False) and "as when memory runs out" in first["error"]
    assert [row["findings"][0]["flags"][0] for row in others] == [bucket.flags[row["file"]] for row in others]


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_results_of_version_1_are_gone_on_with(head: str, tmp_path: Path, format: str) -> None:
    """The saved run was of a folder with these two files."""
    (case := tmp_path / "case").mkdir()
    (case / "broken").symlink_to("nowhere")
    (case / "note.txt").touch()
    results = shutil.copytree(Path(__file__).with_name("results-1") / format, tmp_path / "results")
    manifest = json.loads((results / "_run.json").read_text())
    (results / "_run.json").write_text(json.dumps(manifest | {"source": str(case)}))
    said = finish(start(head, case, results, "--format", format))
    assert "2 files are done, and 0 are left" in said and "2 files: 1 with findings, 1 with an error" in said


def test_a_finding_replaces_no_other_file(tmp_path: Path, bucket: Bucket) -> None:
    for store in Store(str(tmp_path)), Store(bucket.results):
        for _ in range(2):
            store.write("finding", b"first")
        with pytest.raises(FileExistsError, match="it is kept"):
            store.write("finding", b"other")
        assert store.read("finding") == b"first"


def test_mistakes_are_named_and_no_file_counts_as_done(head: str, tmp_path: Path) -> None:
    made.case(case := tmp_path / "case", 1)
    results = tmp_path / "results"
    for words, cause in [
        ((tmp_path / "none", results), "is not a folder"),
        ((case, case / "results"), "among the files"),
        ((case / "0", tmp_path / "case"), "holds other files"),
        ((case, results, "--pattern", "("), "bad pattern"),
        ((case, results, "--backend", "cuda"), "no GPU"),
    ]:
        (case / "note").touch()
        said = finish(start(head, *words), 2)
        assert cause in said and "Traceback" not in said
    assert rows(results) == []


def test_an_address_where_nothing_listens_is_refused(picture: Path, tmp_path_factory: pytest.TempPathFactory) -> None:
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        run = start(address, picture.parent, tmp_path_factory.mktemp("results"))
        assert f"no cluster answers at {address}" in finish(run, 2)


def test_a_source_that_vanishes_fails_the_run_and_not_its_files(head: str, tmp_path: Path) -> None:
    made.case(case := tmp_path / "case", 4)
    run = start(head, case, tmp_path / "results")
    assert "4 are left" in run.stderr.readline()
    case.rename(tmp_path / "unmounted")
    assert f"error: on the node {socket.gethostname()}: {case} cannot be seen\n" in finish(run, 2)
    assert rows(tmp_path / "results") == []


def test_workers_that_cannot_start_end_the_run_and_blame_no_file(head: str) -> None:
    import ray
    from warpsmith.cluster._dispatch import dispatch

    @ray.remote
    class Doomed:
        def search(self, _: list[str]) -> None:
            os._exit(1)

    with pytest.raises(warpsmith.Error, match="workers die before they get a file"):
        next(dispatch([["innocent"]], Doomed.remote, workers=1))


def test_workers_fit_the_nodes() -> None:
    mixed = [{"CPU": 32.0, "GPU": 4.0}, {"CPU": 16.0, "GPU": 1.0}, {"CPU": 6.0}, {}]
    assert pool_for(mixed, "auto", None, None) == Pool(workers=5, cpus=8, gpus=1)
    assert pool_for(mixed, "cpu", None, None) == Pool(workers=13, cpus=4, gpus=0)
    assert pool_for([{"CPU": 2.0}], "auto", 2, None) == Pool(workers=2, cpus=1, gpus=0)
    assert pool_for([{}], "cuda", 9, None) == Pool(workers=9, cpus=4, gpus=1)
    with pytest.raises(warpsmith.OptionError):
        pool_for(mixed, "auto", None, 64)
