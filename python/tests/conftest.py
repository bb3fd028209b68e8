import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import made
import pytest


@pytest.fixture(scope="session", autouse=True)
def heed_ctrl_c() -> None:
    """A shell starts a background job with SIGINT ignored, and the programs that the tests start would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def picture(tmp_path: Path) -> Path:
    path = tmp_path / "picture.png"
    path.write_bytes(made.png())
    return path


@pytest.fixture(scope="session")
def skip_gpu() -> Callable[[str], NoReturn]:
    return pytest.fail if os.environ.get("WARPSMITH_REQUIRE_GPU") == "1" else pytest.skip


@pytest.fixture(scope="session")
def has_gpu() -> bool:
    return bool(made.command_json("devices")[0]["devices"])


@pytest.fixture(params=["cpu", "cuda"])
def backend(request: pytest.FixtureRequest, has_gpu: bool, skip_gpu: Callable[[str], NoReturn]) -> str:
    if request.param == "cuda" and not has_gpu:
        skip_gpu("there is no GPU")
    return request.param
