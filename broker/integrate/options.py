"""What a user can choose about an integration, on the command line, in Python and in the API."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from broker.errors import InvalidInputError

MethodName = Literal["default", "basic", "enhanced"]
Probability = Annotated[float, Meta(ge=0, le=1)]


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    #: "basic" and "enhanced" are the paper's, on naive Bayes.
    method: MethodName = "default"
    #: The enhanced algorithm's w. If absent, it is tuned on shared items and answers.
    weight: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    #: Tune w for each top-level source category.
    per_section: bool = False
    #: Source categories with fewer items join their parents.
    merge_below: Annotated[int, Meta(ge=0)] = 0
    #: Items with less confidence are flagged for review.
    review_below: Probability = 0.7
    #: Items that no category fits as well as this are set aside.
    set_aside_below: Probability = 0.35
    #: An item also gets the further categories that are as likely as this.
    also_above: Annotated[float, Meta(gt=0, le=1)] = 0.35

    def check(self) -> None:
        values = {name: getattr(self, name) for name in Options.__struct_fields__}
        try:
            msgspec.convert(values, Options)
        except msgspec.ValidationError as error:
            raise InvalidInputError(f"an option is wrong: {error}.") from None
        if self.method != "enhanced" and (self.weight is not None or self.per_section):
            raise InvalidInputError("only the method 'enhanced' has a weight. Choose that method.")
