"""Building a snapshot from the store and publishing it. This runs in a compute process."""

import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from broker.arrays import pack, unpack
from broker.classify.records import Classification
from broker.profile import Profile
from broker.search.index import build_index
from broker.service.model import Model, Trainer
from broker.service.snapshot import StoredSnapshot
from broker.settings import Settings
from broker.store import artifacts, databases, deployment, jobs, samples
from broker.store.artifacts import Artifact, Stored
from broker.store.databases import Entry
from broker.store.jobs import Claim
from broker.store.samples import Derived
from broker.store.sql import Store
from broker.taxonomy.read import TaxonomyFile
from broker.taxonomy.tree import Taxonomy
from broker.text import Analyser, analyser_for
from probes.records import Probe

COMMONEST_WORDS = 5
FIRST_WORDS = 200


class Study(Struct, frozen=True):
    """All of a sample that a rebuild needs, without its text."""

    profile: Profile
    probes: list[Probe]
    own_categories: list[str | None] | None


@dataclass
class Inputs:
    """One consistent reading of the store. Everything by name is about sampled databases only."""

    entries: dict[str, Entry]
    sample_ids: dict[str, str]
    studies: dict[str, Study]
    #: The studies that were not stored yet.
    new_studies: dict[str, Derived]
    classifications: dict[str, Derived]
    labels: dict[str, str]
    model: Model | None
    #: The user's taxonomy, if there is one, and whether this is its first rebuild.
    file: Stored | None
    file_is_new: bool


def rebuild(settings: Settings, claim: Claim, thorough: bool) -> None:
    """Redo only what the changes since the last snapshot touch or, if `thorough`, everything."""
    analyser = analyser_for(settings.language)
    with closing(Store(settings.sql_url)) as store:
        with store.reading() as sql:
            inputs = _read(sql, analyser)
        try:
            model = _model(inputs, settings, thorough)
        except Exception as error:
            # An upload that cannot be trained on must not stop this rebuild and every later one.
            if not inputs.file_is_new:
                raise
            with store.writing() as sql:
                _reject_upload(sql, claim, inputs, f"the taxonomy cannot be used: {error}")
            return rebuild(settings, claim, thorough)
        classified, fresh = _classify(inputs, model, analyser) if model else ({}, {})
        parts = _snapshot_parts(inputs, model, classified, settings)
        with store.writing() as sql:
            _publish(sql, claim, inputs, fresh, parts)
    return None


def _read(sql: Connection, analyser: Analyser) -> Inputs:
    sample_ids = samples.ids(sql)
    entries = {entry.name: entry for entry in databases.every(sql) if entry.name in sample_ids}
    stored, studies, new_studies = dict(samples.get_derived(sql, "profile")), {}, {}
    for name in entries:
        basis = f"{sample_ids[name]} {analyser.language}"
        if name not in stored or stored[name].basis != basis:
            stored[name] = new_studies[name] = Derived(basis, pack(_study(sql, name, analyser)))
        studies[name] = _sharing_strings(unpack(stored.pop(name).value, Study))
    model = artifacts.get(sql, Artifact.MODEL)
    uploaded = artifacts.get(sql, Artifact.NEXT_TAXONOMY)
    return Inputs(
        entries,
        sample_ids,
        studies,
        new_studies,
        dict(samples.get_derived(sql, "classification")),
        artifacts.labels(sql),
        unpack(model.value, Model) if model else None,
        uploaded or artifacts.get(sql, Artifact.TAXONOMY),
        bool(uploaded),
    )


def _study(sql: Connection, name: str, analyser: Analyser) -> Study:
    sample = samples.get(sql, name)
    assert sample
    own = [document.category for document in sample.documents]
    return Study(Profile.of(name, sample, analyser), sample.probes, own if any(own) else None)


def _sharing_strings(study: Study) -> Study:
    """Thousands of samples hold the same few words; one copy of each saves most of the memory."""
    for strings in (study.profile.counts.terms, study.profile.words):
        strings[:] = map(sys.intern, strings)
    return study


def _model(inputs: Inputs, settings: Settings, thorough: bool) -> Model | None:
    previous, file = inputs.model, inputs.file
    basis = f"{file.id if file else None} {settings.recipe}"
    if previous and previous.basis == basis:
        newcomers = [inputs.studies[name].profile for name in inputs.new_studies]
        if not (thorough and previous.teachers) and not previous.is_stale(
            inputs.entries, newcomers
        ):
            return previous
    profiles = [study.profile for study in inputs.studies.values()]
    analyser = analyser_for(settings.language)
    trainer = Trainer(basis, analyser, settings.classification, inputs.entries, profiles)
    if file:
        return trainer.from_file(unpack(file.value, TaxonomyFile))
    pinned = {id for entry in inputs.entries.values() for id in entry.registration.pinned}
    learned = previous.learned if previous else None
    return trainer.from_samples(learned, keep=pinned | set(inputs.labels))


def _classify(
    inputs: Inputs, model: Model, analyser: Analyser
) -> tuple[dict[str, Classification], dict[str, Derived]]:
    """Every database's classification, and the stored form of those that are new."""
    classified, fresh = {}, {}
    for name, study in inputs.studies.items():
        registration = inputs.entries[name].registration
        pinned, excluded = (
            [id for id in ids if id in model.taxonomy.positions]
            for ids in (registration.pinned, registration.excluded)
        )
        basis = f"{inputs.sample_ids[name]} {model.id} {pinned} {excluded}"
        if (stored := inputs.classifications.get(name)) and stored.basis == basis:
            classified[name] = unpack(stored.value, Classification)
            continue
        classified[name] = model.classifier.classify(
            study.profile,
            probes=study.probes,
            analyser=analyser,
            own_categories=study.own_categories,
            pinned=pinned,
            excluded=excluded,
        )
        fresh[name] = Derived(basis, pack(classified[name]))
    return classified, fresh


def _snapshot_parts(
    inputs: Inputs, model: Model | None, classified: dict[str, Classification], settings: Settings
) -> dict[Artifact, bytes | None]:
    if model:
        taxonomy = model.taxonomy
    else:
        file = inputs.file and unpack(inputs.file.value, TaxonomyFile)
        taxonomy = file.taxonomy if file else Taxonomy([], learned=True)
    teachers = model.teachers if model and model.learned else {}
    profiles = [study.profile for study in inputs.studies.values()]
    snapshot = StoredSnapshot(
        settings.language,
        settings.recipe,
        _renamed(taxonomy, inputs.labels),
        build_index(profiles, list(classified.values())),
        {name: entry.id for name, entry in inputs.entries.items()},
        [name for name, teacher in teachers.items() if not teacher.restricted],
        _first_words([p for p in profiles if not inputs.entries[p.name].registration.restricted]),
    )
    categories = {name: found.categories for name, found in classified.items()}
    parts: dict[Artifact, bytes | None] = {
        Artifact.SNAPSHOT: pack(snapshot),
        Artifact.CATEGORIES: msgspec.json.encode(categories),
    }
    if model is not inputs.model:
        parts[Artifact.MODEL] = pack(model) if model else None
    return parts


def _first_words(profiles: list[Profile]) -> list[str]:
    """The words that most samples have among their commonest."""
    votes = Counter(
        profile.words[column]
        for profile in profiles
        for column in np.argsort(-profile.counts.document_frequencies)[:COMMONEST_WORDS]
    )
    return [word for word, _ in votes.most_common(FIRST_WORDS)]


def _renamed(taxonomy: Taxonomy, labels: Mapping[str, str]) -> Taxonomy:
    if not taxonomy.learned:
        return taxonomy
    categories = [replace(c, label=labels.get(c.id, c.label)) for c in taxonomy.categories]
    return Taxonomy(categories, taxonomy.links, learned=True)


def _publish(
    sql: Connection,
    claim: Claim,
    inputs: Inputs,
    classifications: dict[str, Derived],
    parts: dict[Artifact, bytes | None],
) -> None:
    jobs.check(sql, claim)
    # A database that was removed or sampled again meanwhile has asked for the next rebuild.
    unchanged = {name for name, _ in inputs.sample_ids.items() & samples.ids(sql).items()}
    samples.put_derived(sql, "profile", _only(inputs.new_studies, unchanged))
    samples.put_derived(sql, "classification", _only(classifications, unchanged))
    databases.mark_classified(sql, unchanged)
    for name, value in parts.items():
        if value:
            artifacts.put(sql, name, value)
        else:
            artifacts.remove(sql, name)
    if inputs.file and artifacts.remove(sql, Artifact.NEXT_TAXONOMY, inputs.file.id):
        artifacts.put(sql, Artifact.TAXONOMY, inputs.file.value, inputs.file.id)
    deployment.advance(sql, snapshot=True)
    jobs.end(sql, claim)


def _reject_upload(sql: Connection, claim: Claim, inputs: Inputs, error: str) -> None:
    assert inputs.file
    jobs.check(sql, claim)
    artifacts.remove(sql, Artifact.NEXT_TAXONOMY, inputs.file.id)
    jobs.fail_waiting(sql, claim, "taxonomy", error)


def _only(values: Mapping[str, Derived], names: set[str]) -> dict[str, Derived]:
    return {name: value for name, value in values.items() if name in names}
