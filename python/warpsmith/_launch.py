"""Starts a function of this package in a new process."""

import os
import sys


def launcher(module: str, function: str) -> list[str]:
    """The words that run it. The current folder is kept off the path, since it may hold the files of a case."""
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    code = f"import sys; sys.path = [*filter(None, sys.path), {home!a}]; import {module}; {module}.{function}()"
    return [sys.executable, "-S", "-c", code]
