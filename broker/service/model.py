"""The taxonomy in use with its classifier, and when they have to be made again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from broker.classify.classifier import Classifier
from broker.classify.method import Method
from broker.classify.training import train
from broker.profile import Profile
from broker.store.databases import Entry
from broker.store.deployment import new_id
from broker.taxonomy.learn import Learned, examples_of, is_outgrown, learn
from broker.taxonomy.lineage import leaves_of
from broker.taxonomy.outline import fill_outline
from broker.taxonomy.read import TaxonomyFile
from broker.taxonomy.tree import Examples, Taxonomy
from broker.text import Analyser

#: A model taught by samples is made again once there are this many times as many databases.
GROWTH = 1.25


class Teacher(Struct, frozen=True):
    """A database whose sample went into a model."""

    id: str
    restricted: bool

    @classmethod
    def of(cls, entry: Entry) -> "Teacher":
        return cls(entry.id, entry.registration.restricted)


class Model(Struct, frozen=True):
    id: str
    #: Names the taxonomy file and the settings that it was made with.
    basis: str
    taxonomy: Taxonomy
    classifier: Classifier
    learned: Learned | None
    #: Empty if the user's examples were all that it needed.
    teachers: dict[str, Teacher]

    def is_stale(self, entries: Mapping[str, Entry], newcomers: Sequence[Profile]) -> bool:
        """Whether it holds text that it may no longer hold, or no longer fits the databases."""
        if not self.teachers:
            return False
        return (
            any(
                name not in entries or Teacher.of(entries[name]) != teacher
                for name, teacher in self.teachers.items()
            )
            or len(entries) > GROWTH * len(self.teachers)
            or bool(self.learned and newcomers and is_outgrown(self.learned, newcomers))
        )


@dataclass(frozen=True)
class Trainer:
    basis: str
    analyser: Analyser
    method: Method
    entries: Mapping[str, Entry]
    profiles: Sequence[Profile]

    def from_file(self, file: TaxonomyFile) -> Model | None:
        """None for an outline, as long as there is no sample to supply its examples."""
        taxonomy, examples = file.taxonomy, file.counted(self.analyser)
        is_taught = examples.labels.sum(axis=0)[leaves_of(taxonomy)] > 0
        if not is_taught.all():
            if not self.profiles:
                return None
            examples = fill_outline(taxonomy, examples, self.profiles, self.analyser)
        classifier = self._train(taxonomy, examples, tune=bool(is_taught.mean() > 0.5))
        teachers = {} if is_taught.all() else self._teachers()
        return Model(new_id(), self.basis, taxonomy, classifier, None, teachers)

    def from_samples(self, previous: Learned | None, keep: set[str]) -> Model | None:
        """Learn the taxonomy too. The categories in `keep` are in an admin's use, so they stay."""
        if not self.profiles:
            return None
        teachers = self._teachers()
        restricted = {name for name, teacher in teachers.items() if teacher.restricted}
        learned = learn(self.profiles, restricted, previous, keep=keep)
        examples = examples_of(learned, self.profiles)
        classifier = self._train(learned.taxonomy, examples, tune=False)
        return Model(new_id(), self.basis, learned.taxonomy, classifier, learned, teachers)

    def _train(self, taxonomy: Taxonomy, examples: Examples, tune: bool) -> Classifier:
        return train(taxonomy, examples, method=self.method, tune=tune, databases=self.profiles)

    def _teachers(self) -> dict[str, Teacher]:
        return {name: Teacher.of(entry) for name, entry in self.entries.items()}
