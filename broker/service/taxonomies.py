"""Replacing, exporting and renaming within the taxonomy."""

from sqlalchemy import Connection

from broker.api.jobs import Accepted, Job
from broker.errors import ConflictError, InvalidInputError
from broker.service.callers import ADMIN
from broker.service.compute import Compute
from broker.service.jobs import Jobs
from broker.service.state import States
from broker.service.topics import locate
from broker.settings import Settings
from broker.store import artifacts, jobs
from broker.store.artifacts import Artifact


class Taxonomies:
    def __init__(self, settings: Settings, states: States, jobs: Jobs, compute: Compute) -> None:
        self._settings, self._states, self._jobs, self._compute = settings, states, jobs, compute

    async def replace(self, data: bytes, media_type: str) -> Accepted:
        """A bad file is refused at once. The old taxonomy serves until the job is done."""
        file = await self._compute.run("broker.service.taxonomy_files:packed", data, media_type)
        return await self._jobs.submit(_replace, file)

    async def learn_instead(self) -> Accepted:
        """Drop the given taxonomy, and go back to learning one."""
        return await self._jobs.submit(_replace, None)

    async def export(self, media_type: str) -> bytes:
        task = "broker.service.taxonomy_files:exported"
        exported: bytes = await self._compute.run(task, self._settings.sql_url, media_type)
        return exported

    async def rename(self, name: str, label: str) -> Accepted:
        view = (await self._states.refresh()).view(ADMIN)
        taxonomy, label = view.snapshot.taxonomy, " ".join(label.split())
        category = taxonomy.categories[locate(view, name)]
        if not taxonomy.learned:
            raise ConflictError("this taxonomy was given, so edit its file and upload that again.")
        if not label or ">" in label or not label.isprintable():
            raise InvalidInputError(
                "a label is printable text without '>', which separates levels."
            )
        for sibling in (taxonomy.categories[at] for at in taxonomy.children[category.parent]):
            if sibling is not category and sibling.label.casefold() == label.casefold():
                raise ConflictError(
                    f"its parent has a category '{label}' already. Pick another label."
                )
        return await self._jobs.submit(_rename, category.id, label)


def _replace(sql: Connection, file: bytes | None) -> Job:
    if file:
        artifacts.put(sql, Artifact.NEXT_TAXONOMY, file)
    else:
        artifacts.remove(sql, Artifact.NEXT_TAXONOMY)
        artifacts.remove(sql, Artifact.TAXONOMY)
    return jobs.await_rebuild(sql, jobs.add(sql, "taxonomy").id)


def _rename(sql: Connection, category: str, label: str) -> Job:
    artifacts.rename(sql, category, label)
    return jobs.await_rebuild(sql, jobs.add(sql, "rename").id)
