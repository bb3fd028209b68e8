"""`warpsmith-ray` on a cluster of two workers on this machine."""

import json
import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import made
import psutil
import pytest
import warpsmith
from made import FLAG
from pyarrow import fs, parquet
from warpsmith.cluster._pool import Pool, pool_for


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
            if "Searcher" in (title := " ".join(process.cmdline())) and title.strip().endswith(".submit"):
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
        file.truncate(3 << 30)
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


def test_an_object_store_is_read_and_written(head: str, tmp_path: Path) -> None:
    from moto.server import ThreadedMotoServer

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    query = f"?scheme=http&region=us-east-1&endpoint_override=127.0.0.1:{server.get_host_and_port()[1]}"
    try:
        store, _ = fs.FileSystem.from_uri(f"s3://me:secret@bucket{query}&allow_bucket_creation=true")
        store.create_dir("bucket")
        flags = made.case(tmp_path / "case", 4)
        for name in flags:
            with store.open_output_stream(f"bucket/case/{name}") as stream:
                stream.write((tmp_path / "case" / name).read_bytes())
        words = [f"s3://me:secret@bucket/{folder}{query}" for folder in ("case", "results")]
        finish(start(head, *words))
        assert "4 files are done, and 0 are left" in finish(start(head, *words))
        (tmp_path / "results").mkdir()
        fs.copy_files("bucket/results", str(tmp_path / "results"), store, fs.LocalFileSystem())
    finally:
        server.stop()
    assert flags_of(tmp_path / "results") == sorted(flags.items())
    assert "secret" not in (tmp_path / "results" / "_run.json").read_text()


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


def test_workers_fit_the_nodes() -> None:
    mixed = [{"CPU": 32.0, "GPU": 4.0}, {"CPU": 16.0, "GPU": 1.0}, {"CPU": 6.0}, {}]
    assert pool_for(mixed, "auto", None, None) == Pool(workers=5, cpus=8, gpus=1)
    assert pool_for(mixed, "cpu", None, None) == Pool(workers=13, cpus=4, gpus=0)
    assert pool_for([{"CPU": 2.0}], "auto", 2, None) == Pool(workers=2, cpus=1, gpus=0)
    assert pool_for([{}], "cuda", 9, None) == Pool(workers=9, cpus=4, gpus=1)
    with pytest.raises(warpsmith.OptionError):
        pool_for(mixed, "auto", None, 64)
