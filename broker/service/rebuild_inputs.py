"""What a rebuild reads from the store: all that it has to redo, and little else."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
from msgspec import Raw, Struct
from sqlalchemy import Connection

from broker.arrays import pack, unpack
from broker.profile import Profile
from broker.service.model import Model
from broker.service.snapshot import StoredSnapshot
from broker.settings import Settings
from broker.store import artifacts, databases, samples
from broker.store.artifacts import Artifact, Stored
from broker.store.databases import Entry
from broker.store.samples import Derived
from broker.text import Analyser, analyser_for
from probes.records import Probe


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
    labels: dict[str, str]
    #: The user's taxonomy, if there is one, and whether this is its first rebuild.
    file: Stored | None
    file_is_new: bool
    model: Model | None
    #: What a new model would be made from, or None if `model` still holds.
    new_basis: str | None
    #: The last snapshot with its databases' categories, if the model still holds.
    snapshot: StoredSnapshot | None
    categories: dict[str, Raw]
    #: Of the databases that have to be classified and indexed: all, under a new model.
    studies: dict[str, Study]
    #: The studies that were not stored yet.
    new_studies: dict[str, Derived]


def read_inputs(sql: Connection, settings: Settings, thorough: bool) -> Inputs:
    sample_ids = samples.ids(sql)
    entries = {entry.name: entry for entry in databases.every(sql) if entry.name in sample_ids}
    new_studies = _new_studies(sql, sample_ids, analyser_for(settings.language))
    studies = {name: _unpacked(new_studies[name]) for name in entries if name in new_studies}
    uploaded = artifacts.get(sql, Artifact.NEXT_TAXONOMY)
    file = uploaded or artifacts.get(sql, Artifact.TAXONOMY)

    stored = artifacts.get(sql, Artifact.MODEL)
    model = unpack(stored.value, Model) if stored else None
    basis = f"{file.id if file else None} {settings.recipe}"
    newcomers = [study.profile for study in studies.values()]
    snapshot, categories, settled = None, {}, set[str]()
    if (
        model
        and model.basis == basis
        and not (thorough and model.teachers)
        and not model.is_stale(entries, newcomers)
    ):
        snapshot = unpack(artifacts.published(sql, Artifact.SNAPSHOT), StoredSnapshot)
        held = artifacts.published(sql, Artifact.CATEGORIES)
        categories = msgspec.json.decode(held, type=dict[str, Raw])
        # A classification is stored together with the snapshot that has it.
        settled = {
            name
            for name, made_from in samples.bases(sql, "classification").items()
            if made_from == classification_basis(entries[name], sample_ids[name], model)
            and name in snapshot.commonest_words
        }
    return Inputs(
        entries=entries,
        sample_ids=sample_ids,
        labels=artifacts.labels(sql),
        file=file,
        file_is_new=bool(uploaded),
        model=model,
        new_basis=None if snapshot else basis,
        snapshot=snapshot,
        categories=categories,
        studies={
            name: studies.get(name) or _stored_study(sql, name)
            for name in entries
            if name not in settled
        },
        new_studies=new_studies,
    )


def classification_basis(entry: Entry, sample_id: str, model: Model) -> str:
    pinned, excluded = (
        [id for id in ids if id in model.taxonomy.positions]
        for ids in (entry.registration.pinned, entry.registration.excluded)
    )
    return f"{sample_id} {model.id} {pinned} {excluded}"


def _new_studies(
    sql: Connection, sample_ids: Mapping[str, str], analyser: Analyser
) -> dict[str, Derived]:
    stored = samples.bases(sql, "profile")
    return {
        name: Derived(basis, pack(_study(sql, name, analyser)))
        for name, id in sample_ids.items()
        if stored.get(name) != (basis := f"{id} {analyser.language}")
    }


def _study(sql: Connection, name: str, analyser: Analyser) -> Study:
    sample = samples.get(sql, name)
    assert sample
    own = [document.category for document in sample.documents]
    return Study(Profile.of(name, sample, analyser), sample.probes, own if any(own) else None)


def _stored_study(sql: Connection, name: str) -> Study:
    [(_, stored)] = samples.get_derived(sql, "profile", name)
    return _unpacked(stored)


def _unpacked(stored: Derived) -> Study:
    """Thousands of samples hold the same few words; one copy of each saves most of the memory."""
    study = unpack(stored.value, Study)
    for strings in (study.profile.counts.terms, study.profile.words):
        strings[:] = map(sys.intern, strings)
    return study
