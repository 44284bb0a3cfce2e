"""A taxonomy as users have it: labelled examples, an outline, or both in one file."""

from pathlib import Path

import msgspec

from broker.errors import InvalidInputError, TooLargeError
from broker.tables import Format
from broker.taxonomy.read_draft import Draft, Example, TaxonomyFile
from broker.taxonomy.read_indented import read_indented
from broker.taxonomy.read_rows import read_rows

__all__ = ["Example", "TaxonomyFile", "folder_as_rows", "read_path", "read_taxonomy", "upload_of"]

LARGEST_FILE = 256 << 20
OUTLINE_TYPES = {".txt": "text/plain", ".md": "text/markdown"}


def read_taxonomy(data: bytes, media_type: str) -> TaxonomyFile:
    """Raises `InvalidInputError` or `TooLargeError`, with the row and the cause."""
    _check_size(len(data))
    draft = Draft()
    if media_type.partition(";")[0].strip().lower() in OUTLINE_TYPES.values():
        read_indented(data, draft)
    else:
        read_rows(data, Format.of_media_type(media_type), draft)
    return draft.finished()


def read_path(path: Path) -> TaxonomyFile:
    return read_taxonomy(*upload_of(path))


def upload_of(path: Path) -> tuple[bytes, str]:
    """A file or a folder tree as the body and the media type that `read_taxonomy` takes."""
    try:
        if path.is_dir():
            return folder_as_rows(path), Format.JSONL.media_type
        _check_size(path.stat().st_size)
        media_type = OUTLINE_TYPES.get(path.suffix.lower()) or Format.of_file(path).media_type
        return path.read_bytes(), media_type
    except OSError as error:
        raise InvalidInputError(f"{error.filename} cannot be read: {error.strerror}.") from None


def folder_as_rows(root: Path) -> bytes:
    """JSON Lines in which each folder is a category, and each file in it an example.

    Hidden files, and files directly in `root` (a README, say), belong to no category.
    """
    rows = bytearray()
    for path in sorted(root.rglob("*")):
        steps = path.relative_to(root).parts
        if any(step.startswith(".") or step in ("__MACOSX", "Thumbs.db") for step in steps):
            continue
        if path.is_dir():
            rows += msgspec.json.encode({"path": steps}) + b"\n"
        elif len(steps) > 1 and path.is_file():
            _check_size(len(rows) + path.stat().st_size)
            example = {"id": "/".join(steps), "text": _text(path), "categories": [steps[:-1]]}
            rows += msgspec.json.encode(example) + b"\n"
    return bytes(rows)


def _text(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path} is not UTF-8 text. Convert it, or move it away.") from None
    if not text.strip():
        raise InvalidInputError(f"{path} is empty. Fill it, or move it away.")
    return text


def _check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise TooLargeError(
            f"the taxonomy is over {LARGEST_FILE >> 20} MiB. "
            "A few hundred examples for each category are plenty."
        )
