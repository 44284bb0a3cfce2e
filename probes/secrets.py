"""Secret references: `TOPICBROKER_SECRET_NAME` is a variable, `file:NAME` a file in one folder."""

import os
import re
from pathlib import Path

from probes.errors import MisconfiguredError

VARIABLE = re.compile(r"TOPICBROKER_SECRET_\w+", re.ASCII)
FILE = re.compile(r"file:(\w[\w.-]*)")


class Secrets:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def read(self, reference: str, setting: str) -> str:
        if VARIABLE.fullmatch(reference):
            secret = os.environ.get(reference, "")
        else:
            try:
                secret = self.path(reference, setting).read_text("utf-8-sig")
            except (OSError, UnicodeError):
                raise MisconfiguredError(
                    f"{setting}: {reference} cannot be read. Make it a UTF-8 file in the secrets "
                    "folder that the server's user may read."
                ) from None
        if not secret.strip():
            raise MisconfiguredError(
                f"{setting}: {reference} is unset or empty. Set it for every server and worker."
            )
        return secret.strip()

    def path(self, reference: str, setting: str) -> Path:
        if VARIABLE.fullmatch(reference):
            raise MisconfiguredError(f"{setting} cannot be a variable. Give it as file:NAME.")
        if not (named := FILE.fullmatch(reference)):
            # What was given may be the secret itself, so it is not repeated.
            raise MisconfiguredError(
                f"{setting} must be a reference, not the secret: the name of a variable that "
                "starts with TOPICBROKER_SECRET_, or file:NAME for a file in the secrets folder."
            )
        if self._folder is None:
            raise MisconfiguredError(
                f"{setting}: there is no secrets folder to find {reference} in. "
                "Set secrets_folder in the server's settings."
            )
        return self._folder / named[1]
