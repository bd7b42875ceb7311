"""JSON logs on standard error, one object a line."""

import logging
import sys
import time
import traceback
from contextlib import suppress

import orjson

# A pipe that several processes share keeps a write whole only up to 4 KiB.
_LINES_IN_A_WRITE = 13


def write(level: str, event: str, **fields: object) -> None:
    write_lines([{"time": now(), "level": level, "event": event, **fields}])


def now() -> float:
    return time.time_ns() // 1_000_000 / 1000


def write_lines(lines: list[dict[str, object]]) -> None:
    for start in range(0, len(lines), _LINES_IN_A_WRITE):
        text = b"\n".join(map(orjson.dumps, lines[start : start + _LINES_IN_A_WRITE])).decode()
        # A full disk under the log must not stop the service.
        with suppress(OSError):
            sys.stderr.write(text + "\n")


def describe(error: BaseException) -> dict[str, object]:
    """The type and the stack. An exception's message is left out: it may quote applicants' data."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "error": type(error).__qualname__,
        "stack": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        # Only the server's own messages are known to hold no data; others keep their template.
        event = record.getMessage() if record.name.startswith("uvicorn") else str(record.msg)
        if record.name == "py.warnings":
            event = "".join(record.getMessage().partition("Warning")[:2])
        details = describe(error) if error else {}
        write(record.levelname.lower(), event.partition("\n")[0], logger=record.name, **details)


def configure() -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)
    logging.captureWarnings(True)
