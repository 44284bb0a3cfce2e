"""Structured logs, one line an event, each with the id of the request that caused it."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), record.getMessage()
        facts = {name: value for name, value in vars(record).items() if name not in _BUILT_IN}
        if id := request_id.get():
            facts["request"] = id
        trace = self.formatException(record.exc_info) if record.exc_info else None
        if self._as_json:
            head = {"time": time, "level": level, "logger": record.name, "message": message}
            return json.dumps(head | facts | ({"trace": trace} if trace else {}), default=str)
        # Quoting keeps a line break or a terminal's escape in someone's text from taking effect.
        pairs = (f"{name}={value!r}" for name, value in facts.items())
        line = " ".join([time, level, message if message.isprintable() else repr(message), *pairs])
        return f"{line}\n{trace}" if trace else line


def configure_logs(format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(format == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("broker", "probes"):
        logging.getLogger(package).setLevel(logging.INFO)
