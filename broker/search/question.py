"""A query as its author meant it: literal text, "quoted phrases" and -excluded words."""

import re
from collections import Counter
from itertools import chain
from typing import Self

from msgspec import Struct

from broker.errors import InvalidInputError
from broker.text import Analyser, words
from probes.records import Document

MOST_OPERATORS = 32

# An operator stands free of its neighbours, so 5" and --help are text. So is the sign of -5.
_PARTS = re.compile(r'(?<!\S)(-?)["“„]([^"“”„]+)["”“](?!\w)|(?<!\S)-([^\W\d]\S*)|(\S+)')
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_PUNCTUATION = ",;:?!()\"'“”‘’„¿¡，。？！"
_SYMBOL = re.compile(r"[^\w'’-]")


class Question(Struct, frozen=True):
    #: What engines are sent: the words outside phrases as typed, each with its terms.
    tokens: dict[str, list[str]]
    phrases: tuple[str, ...]
    excluded: tuple[str, ...]
    #: The terms of the words and phrases, in order and with repeats.
    sequence: list[str]
    #: How often each term occurs. Every array over the question's terms is in this order.
    terms: dict[str, int]
    #: Tokens such as c++ that say more than their terms do, in lower case.
    literals: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, analyser: Analyser) -> Self:
        tokens: dict[str, list[str]] = {}
        phrases, excluded, sequence = [], [], []
        for minus, quoted, unwanted, typed in _PARTS.findall(_CONTROLS.sub(" ", text)):
            if typed:
                token = _trimmed(typed)
                sequence += tokens.setdefault(token, analyser.terms(token))
            elif minus or unwanted:
                excluded.append(" ".join(quoted.split()) or _trimmed(unwanted))
            else:
                phrases.append(" ".join(quoted.split()))
                sequence += analyser.terms(quoted)
        phrases, excluded = [*filter(None, phrases)], [*filter(None, excluded)]
        if not (tokens or phrases):
            cause = "only excludes words" if excluded else "is empty"
            raise InvalidInputError(f"the query {cause}. Put a word to look for in q.")
        if len(phrases) + len(excluded) > MOST_OPERATORS:
            raise InvalidInputError(
                f"the query has more than {MOST_OPERATORS} phrases and excluded words. Drop some."
            )
        if sequence:
            tokens = {token: terms for token, terms in tokens.items() if terms or _is_name(token)}
        literals = tuple(token.lower() for token in filter(_SYMBOL.search, tokens))
        return cls(
            tokens,
            tuple(phrases),
            tuple(excluded),
            sequence,
            Counter(sequence),
            literals[:MOST_OPERATORS],
        )

    @property
    def text(self) -> str:
        return " ".join(chain(self.phrases, self.tokens))

    def admits(self, document: Document, analyser: Analyser, *, phrases: bool) -> bool:
        """Whether a hit holds no excluded word and, if `phrases`, every phrase."""
        stems = _stems(document.title, analyser) + _stems(document.text, analyser)

        def holds(part: str) -> bool:
            if " " not in part and _SYMBOL.search(part):
                return part.lower() in document.full_text.lower()
            return _stems(part, analyser) in stems

        return not any(map(holds, self.excluded)) and (not phrases or all(map(holds, self.phrases)))


def _trimmed(token: str) -> str:
    """Without the punctuation of the sentence around it."""
    return token.strip(_PUNCTUATION).rstrip(".") or token


def _is_name(token: str) -> bool:
    """Whether a token without terms still means something: US and <=> do, `the` does not."""
    return len(token) > 1 and (token.isupper() or not words(token))


def _stems(text: str, analyser: Analyser) -> str:
    return f" {' '.join(analyser.term(word) or word for word in words(text))} "
