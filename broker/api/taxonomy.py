"""The taxonomy in use."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Holder(Struct, frozen=True):
    name: str
    #: The estimated part of that database which lies in or below the category.
    share: float


class Topic(Struct, frozen=True):
    id: str
    label: str
    path: str
    parent: str | None
    keywords: tuple[str, ...]
    #: In or below the category, in the databases that the caller may see. Documents are estimated.
    databases: int
    documents: int


class Topics(Struct, frozen=True):
    learned: bool
    #: A parent comes before its children.
    categories: list[Topic]


class TopicDetail(Struct, frozen=True):
    category: Topic
    children: list[Topic]
    #: Those with the most documents on the topic come first.
    databases: list[Holder]


class Renaming(Struct, frozen=True, forbid_unknown_fields=True):
    label: Annotated[str, Meta(min_length=1, max_length=200)]


class ExportFormat(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["jsonl", "csv"] = "jsonl"
