"""Recovers data hidden in files, on a GPU or a CPU.

    import warpsmith
    for finding in warpsmith.extract("puzzle.png").findings:
        print(finding.flags, finding.steps)

The modules `paths`, `r1cs`, `groth16`, `zkey`, `powersoftau` and `equihash` have the other engines, and `primitives`
sorts and scans GPU arrays.
"""

from warpsmith._native import VERSION as __version__  # noqa: N811
from warpsmith.errors import CrashError, DeviceError, Error, InputError, LimitError, OptionError

# The command and each worker import this package too, so the rest is loaded only when it is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpsmith import equihash, groth16, paths, powersoftau, primitives, r1cs, zkey
    from warpsmith._extract import extract, extract_many, read_layout, replay
    from warpsmith._report import Finding, Report
    from warpsmith._worker import close
else:
    _MODULES = ("equihash", "groth16", "paths", "powersoftau", "primitives", "r1cs", "zkey")
    _HOMES = {
        **dict.fromkeys(("extract", "extract_many", "read_layout", "replay"), "_extract"),
        **dict.fromkeys(("Finding", "Report"), "_report"),
        "close": "_worker",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in _MODULES:
            return import_module(f"{__name__}.{name}")
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "CrashError",
    "DeviceError",
    "Error",
    "Finding",
    "InputError",
    "LimitError",
    "OptionError",
    "Report",
    "__version__",
    "close",
    "equihash",
    "extract",
    "extract_many",
    "groth16",
    "paths",
    "powersoftau",
    "primitives",
    "r1cs",
    "zkey",
    "read_layout",
    "replay",
]
