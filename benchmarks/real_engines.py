"""nDCG@10 of one broker over seven real engines, against one central BM25 index.

    python -m benchmarks.real_engines TESTBED

The testbed has seven databases, named after the engines that are to hold them: opensearch, solr,
meilisearch, zebra, omega, mediawiki and datasette. `.ci/install-engines` installs those.
"""

import math
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from broker.api.search import SearchRequest
from broker.demo.engines import Engine
from broker.evaluate.testbed import read_testbed
from probes.records import Document
from tests.support.brokers import BrokerProcess
from tests.support.real_engines import ENGINES


def ndcg(ranking: list[str], relevant: list[str]) -> float:
    discounts = [1 / math.log2(rank + 2) for rank in range(10)]
    gain = sum(d for d, id in zip(discounts, ranking, strict=False) if id in relevant)
    return gain / sum(discounts[: len(relevant)])


def stored(document: Document, engine: str) -> Document:
    """Every engine's link to it ends in its id. A wiki's links end in the title."""
    title, text = document.title, document.text
    if engine == "mediawiki":
        title, text = document.id, document.full_text
    return Document(document.id, title, text, f"https://papers.example/{document.id}", engine)


def main(folder: Path) -> None:
    testbed = read_testbed(folder)
    held = {database.name: database.documents for database in testbed.databases}
    holder = {document.id: name for name, documents in held.items() for document in documents}
    central = Engine([document for documents in held.values() for document in documents])
    scores = defaultdict(list)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(BrokerProcess(home))
        for kind in ENGINES:
            engine, name = kind(), kind.__name__.lower()
            stack.callback(engine.stop)
            engine.start()
            url = engine.serve(name, [stored(document, name) for document in held[name]])
            added = broker.run("add", url)
            print(added.stderr or added.stdout.splitlines()[-1][:100], flush=True)
        for query in testbed.queries:
            results = broker.client.search(SearchRequest(q=query.text, timeout_ms=30_000))
            found = [
                (hit.url or "").replace("=", "/").split("/")[-1].lower() for hit in results.hits
            ]
            best = [document.id for document in central.search(query.text, 10)[1]]
            holders = [holder[id] for id in query.relevant if id in holder]
            row = (ndcg(found, query.relevant), ndcg(best, query.relevant), len(results.databases))
            for group in ("all", max(sorted(holders), key=holders.count)):
                scores[group].append((*row, results.partial))
    print("most relevant documents in  queries  broker  central  ratio  asked  partial")
    for group, rows in scores.items():
        ours, theirs, asked, partial = map(fmean, zip(*rows, strict=True))
        figures = f"{ours:6.3f}  {theirs:7.3f}  {ours / theirs:5.2f}  {asked:5.1f}  {partial:7.0%}"
        print(f"{group:26}  {len(rows):7}  {figures}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
