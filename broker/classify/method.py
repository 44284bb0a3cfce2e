"""Which classifier to build, and how its posteriors become categories."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Method(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    #: "paper" is Yang and Zhang's method as published.
    name: Literal["default", "paper"] = "default"
    #: How the winners among siblings are picked.
    assignment: Literal["window", "threshold", "top-k"] = "window"
    #: The window's ε. Unset, the default method tunes it and the paper's takes 0.6.
    width: Annotated[float, Meta(ge=0)] | None = None
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.5
    top_k: Annotated[int, Meta(ge=1)] = 2
    #: Compare all categories at once, in place of the descent.
    flat: bool = False
    #: The paper's method only: terms kept for a leaf, whether AND links count, and whether the
    #: database is read as one text (Eq. 6) or document by document (Eq. 12).
    features: Annotated[int, Meta(ge=1)] = 100
    links: bool = True
    posterior: Literal["terms", "documents"] = "terms"
