"""Building a snapshot from the store and publishing it. This runs in a compute process."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing

import msgspec
import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection

from broker.arrays import pack, unpack
from broker.classify.records import Classification
from broker.profile import Profile
from broker.search.index import Index, build_index
from broker.search.joining import join_indexes
from broker.service.model import Model, Trainer
from broker.service.rebuild_inputs import Inputs, classification_basis, read_inputs
from broker.service.snapshot import StoredSnapshot
from broker.settings import Settings
from broker.store import artifacts, databases, deployment, jobs, samples
from broker.store.artifacts import Artifact
from broker.store.jobs import Claim
from broker.store.samples import Derived
from broker.store.sql import Store
from broker.taxonomy.read import TaxonomyFile
from broker.taxonomy.tree import Taxonomy
from broker.text import Analyser, analyser_for

COMMONEST_WORDS = 5
FIRST_WORDS = 200
#: Indexing takes several times the memory of its result, so it goes by batches of databases.
INDEXED_AT_ONCE = 500


def rebuild(settings: Settings, claim: Claim, thorough: bool) -> None:
    """Redo only what the changes since the last snapshot touch or, if `thorough`, everything."""
    with closing(Store(settings.sql_url)) as store:
        with store.reading() as sql:
            inputs = read_inputs(sql, settings, thorough)
        try:
            model = _model(inputs, settings)
        except Exception as error:
            # An upload that cannot be trained on must not stop this rebuild and every later one.
            if not inputs.file_is_new:
                raise
            with store.writing() as sql:
                _reject_upload(sql, claim, inputs, f"the taxonomy cannot be used: {error}")
            return rebuild(settings, claim, thorough)
        analyser = analyser_for(settings.language)
        classified, derived = _classify(inputs, model, analyser) if model else ({}, {})
        parts = _snapshot_parts(inputs, model, classified, settings)
        with store.writing() as sql:
            _publish(sql, claim, inputs, derived, parts)
    return None


def _model(inputs: Inputs, settings: Settings) -> Model | None:
    if not inputs.new_basis:
        return inputs.model
    profiles = [study.profile for study in inputs.studies.values()]
    analyser = analyser_for(settings.language)
    trainer = Trainer(inputs.new_basis, analyser, settings.classification, inputs.entries, profiles)
    if inputs.file:
        return trainer.from_file(unpack(inputs.file.value, TaxonomyFile))
    pinned = {id for entry in inputs.entries.values() for id in entry.registration.pinned}
    learned = inputs.model.learned if inputs.model else None
    return trainer.from_samples(learned, keep=pinned | set(inputs.labels))


def _classify(
    inputs: Inputs, model: Model, analyser: Analyser
) -> tuple[dict[str, Classification], dict[str, Derived]]:
    """Each study's classification, and its stored form."""
    classified, derived = {}, {}
    for name, study in inputs.studies.items():
        entry = inputs.entries[name]
        classified[name] = model.classifier.classify(
            study.profile,
            probes=study.probes,
            analyser=analyser,
            own_categories=study.own_categories,
            pinned=entry.registration.pinned,
            excluded=entry.registration.excluded,
        )
        basis = classification_basis(entry, inputs.sample_ids[name], model)
        derived[name] = Derived(basis, pack(classified[name]))
    return classified, derived


def _snapshot_parts(
    inputs: Inputs, model: Model | None, classified: dict[str, Classification], settings: Settings
) -> dict[Artifact, bytes | None]:
    """Those that differ from the stored ones. None removes one."""
    if model:
        taxonomy = model.taxonomy
    else:
        file = inputs.file and unpack(inputs.file.value, TaxonomyFile)
        taxonomy = file.taxonomy if file else Taxonomy([], learned=True)
    teachers = model.teachers if model and model.learned else {}
    entries, last = inputs.entries, inputs.snapshot
    commonest = (last.commonest_words if last else {}) | {
        name: _commonest_words(study.profile) for name, study in inputs.studies.items()
    }
    open_names = [name for name, entry in entries.items() if not entry.registration.restricted]
    votes = Counter(word for name in open_names for word in commonest[name])
    snapshot = StoredSnapshot(
        settings.language,
        settings.recipe,
        _renamed(taxonomy, inputs.labels),
        join_indexes(list(_indexes(inputs, classified)), list(entries)),
        {name: entry.id for name, entry in entries.items()},
        [name for name, teacher in teachers.items() if not teacher.restricted],
        [word for word, _ in votes.most_common(FIRST_WORDS)],
        {name: commonest[name] for name in entries},
    )
    if last and snapshot.index is last.index and snapshot == last:
        return {}
    categories = inputs.categories | {name: found.categories for name, found in classified.items()}
    parts: dict[Artifact, bytes | None] = {
        Artifact.SNAPSHOT: pack(snapshot),
        Artifact.CATEGORIES: msgspec.json.encode({name: categories[name] for name in entries}),
    }
    if model is not inputs.model:
        parts[Artifact.MODEL] = pack(model) if model else None
    return parts


def _indexes(inputs: Inputs, classified: dict[str, Classification]) -> Iterator[Index]:
    """The last index, and then those of the studies, which are used up to free their memory."""
    if inputs.snapshot:
        yield inputs.snapshot.index
    names = list(classified)
    for start in range(0, len(names), INDEXED_AT_ONCE):
        batch = names[start : start + INDEXED_AT_ONCE]
        profiles = [inputs.studies.pop(name).profile for name in batch]
        yield build_index(profiles, [classified[name] for name in batch])


def _commonest_words(profile: Profile) -> list[str]:
    columns = np.argsort(-profile.counts.document_frequencies)[:COMMONEST_WORDS]
    return [profile.words[column] for column in columns]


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
    deployment.advance(sql, snapshot=bool(parts))
    jobs.end(sql, claim)


def _reject_upload(sql: Connection, claim: Claim, inputs: Inputs, error: str) -> None:
    assert inputs.file
    jobs.check(sql, claim)
    artifacts.remove(sql, Artifact.NEXT_TAXONOMY, inputs.file.id)
    jobs.fail_waiting(sql, claim, "taxonomy", error)


def _only(values: Mapping[str, Derived], names: set[str]) -> dict[str, Derived]:
    return {name: value for name, value in values.items() if name in names}
