"""How often the title of an unsampled document finds it, routed and with route=all.

python -m benchmarks.known_items TESTBED [QUERIES]

TESTBED is a folder as `topicbroker evaluate routing` reads it. It needs no judgments.
"""

import random
import sys
from pathlib import Path
from statistics import mean

from broker.api.search import SearchRequest
from broker.demo.engines import Engine
from broker.demo.local import local_broker
from broker.evaluate.testbed import read_testbed
from broker.settings import Settings
from broker.text import words

SAMPLE = 100


def main(folder: Path, queries: int) -> None:
    databases = read_testbed(folder).databases
    engines = {d.name: Engine(d.documents, d.match, d.snippets) for d in databases}
    with local_broker(Settings()) as local:
        for job in local.add(engines, SAMPLE):
            local.client.wait(job)
        local.client.wait(local.client.reclassify())
        sampled = {found.id for sample in local.samples().values() for found in sample.documents}
        unsampled = [
            document
            for database in databases
            for document in database.documents
            if document.id not in sampled and len(words(document.title)) > 1
        ]
        wanted = random.Random(0).sample(unsampled, min(queries, len(unsampled)))
        print("route  in the top 10  requests")
        for route in ("auto", "all"):
            found, requests = [], []
            for document in wanted:
                title = " ".join(words(document.title))
                results = local.client.search(
                    SearchRequest(q=title, route=route, timeout_ms=60_000)
                )
                copies = {copy.id for hit in results.hits for copy in hit.copies}
                found.append(document.id in copies)
                requests.append(sum(outcome.requests for outcome in results.databases))
            print(f"{route:5} {mean(found):14.3f} {mean(requests):9.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 200)
