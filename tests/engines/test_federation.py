"""Seven real engines, each with its own subject and added by URL alone, searched as one."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from broker.api.search import SearchRequest
from probes.records import Document
from tests.support.brokers import COMMON, SUBJECTS, BrokerProcess
from tests.support.real_engines import ENGINES

pytestmark = pytest.mark.xdist_group("engines")

WORDS = SUBJECTS | {
    "geology": "basalt granite magma erosion sediment fossil quartz glacier fault lava shale crust",
    "medicine": "vaccine surgeon fever biopsy insulin tumour artery nurse dose symptom clinic lung",
    "music": "violin sonata chord melody opera tempo choir guitar rhythm concerto flute octave",
}


def collection(subject):
    rng, words = random.Random(subject), WORDS[subject].split()
    return [
        Document(
            f"{subject}{n}",
            f"{' '.join(rng.sample(words, 2)).capitalize()} {n}",
            " ".join([*rng.choices(words, k=10), *rng.sample(COMMON, 3)]),
            f"https://{subject}.example/{n}",
            subject,
        )
        for n in range(20)
    ]


def test_each_subjects_queries_reach_its_engine_and_all_merge_into_one_list(servers, tmp_path):
    urls = {
        subject: servers[engine.__name__].serve(subject, collection(subject))
        for subject, engine in zip(WORDS, ENGINES, strict=True)
    }
    with BrokerProcess(tmp_path) as broker, ThreadPoolExecutor(len(urls)) as pool:
        runs = pool.map(lambda url: broker.run("add", url, "--json"), urls.values())
        names = {}
        for subject, run in zip(urls, runs, strict=True):
            assert run.returncode == 0, run.stderr
            database = json.loads(run.stdout)["database"]
            assert (database["status"], database["size"]) in (("ready", 20), ("ready", 21))
            names[subject] = database["name"]

        def search(text, **options):
            return broker.client.search(SearchRequest(q=text, timeout_ms=20_000, **options))

        for subject, name in names.items():
            sought = set(WORDS[subject].split()[:2])
            results = search(" ".join(sorted(sought)))
            first_asked = [asked for asked in results.databases if asked.wave == 1]
            assert [(asked.name, asked.status) for asked in first_asked] == [(name, "ok")]
            assert {hit.database for hit in results.hits} == {name}
            best = results.hits[0]
            assert sought <= set(f"{best.title} {best.snippet}".lower().split())

        everything = " ".join(words.split()[0] for words in WORDS.values())
        results = search(everything, route="all", limit=100)
        assert {hit.database for hit in results.hits} == set(names.values())
        scores = [hit.score for hit in results.hits]
        assert scores == sorted(scores, reverse=True) and not results.partial


def test_add_lists_a_servers_indexes_and_registers_those_that_fit_a_pattern(servers, tmp_path):
    engine = servers["OpenSearch"]
    for subject, size in {"law": 20, "music": 20, "sailing": 0}.items():
        engine.serve(f"shelf-{subject}", collection(subject)[:size])
    with BrokerProcess(tmp_path) as broker:
        asked = broker.run("add", engine.origin)
        assert "shelf-music" in asked.stdout and "--index" in asked.stderr
        added = broker.run("add", engine.origin, "--index", "shelf-*", "--name", "os")
        assert added.returncode == 1 and "holds no documents" in added.stdout
        ready = [(database.name, database.status) for database in broker.client.databases()]
        assert ready == [("os-shelf-law", "ready"), ("os-shelf-music", "ready")]
