"""The exceptions. A file that cannot be opened raises `OSError`, as it does anywhere in Python."""


class Error(Exception):
    """The base of all of warpsmith's exceptions."""


class InputError(Error, ValueError):
    """The input is empty, damaged, or not of the kind that the call takes."""


class LimitError(InputError):
    """The input is over a stated limit, or is a compression bomb."""


class OptionError(Error, ValueError):
    """An option has a value that cannot be used."""


class DeviceError(Error, RuntimeError):
    """The GPU that was asked for is missing, or it has failed."""


class CrashError(Error, RuntimeError):
    """The input exhausted memory or made the engine fail. Further calls work as before."""
