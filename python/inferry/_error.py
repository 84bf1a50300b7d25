import importlib.util


class Error(Exception):
    """Everything raised for bad input. `code` names the kind, such as "invalid_picture"."""

    __module__ = "inferry"

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


def describe(error: BaseException) -> tuple[str, str]:
    """An exception's message and code, if it has one, for the native library."""
    if isinstance(error, Error):
        message, code = error.message, error.code
    else:
        message, code = f"{type(error).__name__}: {error}", ""
    return message.encode(errors="backslashreplace").decode(), code


def require(purpose: str, extra: str, *modules: str, code: str = "unsupported") -> None:
    """Says what to install if a module is missing, without importing any."""
    missing = [name for name in modules if importlib.util.find_spec(name) is None]
    if missing:
        raise Error(f"{purpose} needs {', '.join(missing)}: pip install 'inferry[{extra}]'", code)
