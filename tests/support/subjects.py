"""Samples on made-up subjects whose words are known, for the learning of taxonomies."""

import random
import string

from broker.profile import Profile
from broker.text import analyser_for
from probes.records import Document, Sample, Total

ANALYSER = analyser_for()


def vocabulary(subject, size=25):
    """Words that no other subject has, and that the stemmer leaves alone."""
    rng = random.Random(subject)
    return ["".join(rng.choices(string.ascii_lowercase, k=7)) + "k" for _ in range(size)]


def texts_on(subject, count=40, seed=0):
    """`field/topic` draws on the words of both, so that a field's topics are related."""
    rng = random.Random(f"{subject}{seed}")
    own, field, common = map(vocabulary, (subject, subject.split("/")[0], "common"))
    return [
        " ".join(rng.sample(own, 10) + rng.sample(field, 5) + rng.sample(common, 3))
        for _ in range(count)
    ]


def profile_of(name, texts, analyser=ANALYSER):
    documents = [Document(str(number), text=text) for number, text in enumerate(texts)]
    return Profile.of(name, Sample(documents, Total(len(texts)), {}, 0), analyser)


def profile_on(subject, count=40, seed=0, name=None):
    return profile_of(name or subject, texts_on(subject, count, seed))
