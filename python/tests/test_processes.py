"""Threads, Ctrl-C, forks and crashes, for the module and for the command."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import made
import pytest
import warpsmith
from made import FLAG
from warpsmith import _worker

# No machine finishes this search.
ENDLESS = "?a" * 9


@pytest.fixture
def locked(tmp_path: Path) -> Path:
    findings = warpsmith.extract(Path(__file__).parents[2] / "samples" / "puzzle.png").findings
    (tmp_path / "locked.zip").write_bytes(next(finding.data for finding in findings if finding.format == "zip"))
    return tmp_path / "locked.zip"


def ticks(process: int) -> int:
    """The processor time that it has used."""
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11])


def wait_for_work(process: int) -> None:
    before = ticks(process)
    made.wait_until(lambda: ticks(process) > before + 30)


@pytest.mark.parametrize("among_many", [False, True])
def test_ctrl_c_stops_a_search_while_other_threads_run(locked: Path, picture: Path, among_many: bool) -> None:
    worker, meanwhile = _worker._shared_worker().process, []

    def interrupt() -> None:
        wait_for_work(worker.pid)
        meanwhile.extend(warpsmith.replay(b"ZmxhZw==", "base64"))
        # The hard case is when the signal comes to a thread other than the main one.
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        options = {"mask": ENDLESS, "backend": "cpu"}
        list(warpsmith.extract_many(iter([locked]), **options)) if among_many else warpsmith.extract(locked, **options)
    assert bytes(meanwhile) == b"flag"
    assert worker.wait() == -signal.SIGKILL
    assert warpsmith.extract(picture).flags == [FLAG]


def test_threads_get_their_own_results() -> None:
    flags = [f"flag{{thread_number_{number}}}" for number in range(12)]
    with ThreadPoolExecutor(6) as pool:
        assert [report.flags[0] for report in pool.map(warpsmith.extract, map(made.png, flags))] == flags


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_and_its_parent_both_work(picture: Path) -> None:
    before = warpsmith.extract(picture)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert [report.findings for report in pool.map(warpsmith.extract, [picture] * 2)] == [before.findings] * 2
    assert warpsmith.extract(picture).findings == before.findings


def test_a_crash_fails_only_the_call_that_caused_it(picture: Path) -> None:
    innocent = _worker.Job(warpsmith._native.replay, b"ZmxhZw==", "base64")
    with pytest.raises(warpsmith.CrashError, match="status 70"):
        _worker.Job(os._exit, 70).result()
    assert innocent.result() == b"flag"
    assert warpsmith.extract(picture).flags == [FLAG]


def test_the_worker_ends_with_a_killed_parent(locked: Path) -> None:
    script = f"""import warpsmith._worker
print(warpsmith._worker._shared_worker().process.pid, flush=True)
warpsmith.extract({str(locked)!r}, mask={ENDLESS!r}, backend="cpu")"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        wait_for_work(worker)
        parent.kill()
    state = ["ps", "-o", "state=", str(worker)]
    made.wait_until(lambda: subprocess.run(state, capture_output=True, check=False).stdout.strip() in (b"", b"Z"))


def test_a_module_among_the_files_of_a_case_is_not_run(picture: Path) -> None:
    for name in "warpsmith", "signal", "threading", "pickle":
        (picture.parent / f"{name}.py").write_text("open('was-run', 'w')")
    done = subprocess.run([made.SCRIPTS / "warpsmith", "extract", "."], cwd=picture.parent, capture_output=True)
    assert FLAG.encode() in done.stdout and not (picture.parent / "was-run").exists()


def test_the_command_gives_its_exit_statuses(picture: Path) -> None:
    (clean := picture.with_name("clean.png")).write_bytes(made.png(None))
    runs = [made.command("extract", file) for file in (picture, clean, "/no/such/file", "--no-such-flag")]
    assert [run.returncode for run in runs] == [0, 1, 2, 2]
    assert made.command("--version").stdout == f"warpsmith {warpsmith.__version__}\n"


def test_the_command_ends_on_ctrl_c() -> None:
    words = "equihash solve --backend cpu --input 00 --nonce 00000000 --count 99999".split()
    with subprocess.Popen([made.SCRIPTS / "warpsmith", *words], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT


def test_the_module_needs_none_of_the_names_that_windows_lacks(picture: Path) -> None:
    script = f"""import os, pkgutil, sys, subprocess, tempfile, threading, uuid, warpsmith
del os.fork, os.register_at_fork, os.uname
sys.platform = "win32"
for module in pkgutil.iter_modules(warpsmith.__path__):
    __import__("warpsmith." + module.name)
print(warpsmith.extract({str(picture)!r}).flags)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == f"{[FLAG]}\n", done.stderr


def test_what_a_job_prints_stays_out_of_its_answer() -> None:
    assert _worker.Job(os.write, 1, b"noise").result() == 5
