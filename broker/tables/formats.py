"""The file formats, by media type and by file name."""

from enum import StrEnum
from pathlib import PurePath
from typing import Self

from broker.errors import InvalidInputError

_SYNONYMS = {
    "ndjson": "jsonl",
    "json": "jsonl",
    "txt": "tsv",
    "tab": "tsv",
    "application/jsonl": "jsonl",
    "application/json": "jsonl",
    "application/csv": "csv",
}


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    TSV = "tsv"
    XLSX = "xlsx"

    @property
    def media_type(self) -> str:
        return {
            "jsonl": "application/x-ndjson",
            "csv": "text/csv",
            "tsv": "text/tab-separated-values",
            "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        }[self]

    @classmethod
    def of_file(cls, path: PurePath) -> Self:
        ending = path.suffix.lower().removeprefix(".")
        try:
            return cls(_SYNONYMS.get(ending, ending))
        except ValueError:
            raise InvalidInputError(
                f"{path}: the name does not tell the format. End it in .{', .'.join(cls)}."
            ) from None

    @classmethod
    def of_media_type(cls, media_type: str) -> Self:
        bare = media_type.partition(";")[0].strip().lower()
        for known in cls:
            if bare == known.media_type or _SYNONYMS.get(bare) == known:
                return known
        raise InvalidInputError(
            f"'{bare}' is not a table's media type. "
            f"Set Content-Type to one of: {', '.join(known.media_type for known in cls)}."
        )
