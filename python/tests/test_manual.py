import re
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).parents[2]


def examples(page: str) -> list[str]:
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/libraries/python.md"])
def test_the_examples_run(
    page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(example for example in examples(page) if "import torch" not in example), {})
    assert capsys.readouterr().out.startswith("['flag{one_layer_after_another}']\n")


def test_the_example_with_tensors_runs(has_gpu: bool, skip_gpu: Callable[[str], NoReturn]) -> None:
    if not (has_gpu and find_spec("torch")):
        skip_gpu("there is no GPU with PyTorch")
    [example] = (example for example in examples("docs/libraries/python.md") if "import torch" in example)
    exec(example, names := {})
    assert names["places"].shape == (10,)
