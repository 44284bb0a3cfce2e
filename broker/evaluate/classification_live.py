"""Classification by a running broker, which samples and probes through search boxes."""

from broker.demo.engines import Engine
from broker.demo.local import local_broker
from broker.evaluate.classification import Answer, Bench, Score
from broker.progress import progress
from broker.settings import Settings
from broker.tables import Format
from broker.taxonomy.export import export_taxonomy


def score_live(bench: Bench, settings: Settings) -> list[Score]:
    engines = {
        f"db-{number}": Engine(database.documents, database.match, database.snippets)
        for number, database in enumerate(progress(bench.databases, "Indexing"))
    }
    with local_broker(settings) as local:
        examples = export_taxonomy(bench.file, Format.JSONL.media_type)
        local.client.wait(local.client.replace_taxonomy(examples))
        for job in progress(local.add(engines, bench.sample), "Learning the databases"):
            local.client.wait(job)
        found = {database.name: database.categories for database in local.client.databases()}
    return bench.judge([Answer([share.path for share in found[name]]) for name in engines])
