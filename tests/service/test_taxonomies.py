import json

from broker.demo.engines import Engine
from probes.records import Document
from tests.support.brokers import SUBJECTS, broker_api, documents

NDJSON = {"Content-Type": "application/x-ndjson"}
PATHS = {
    "astronomy": "science > sky",
    "cooking": "leisure > food",
    "law": "society",
    "sailing": "leisure > boats",
}
EXAMPLES = "\n".join(
    json.dumps({"id": d.id, "title": d.title, "text": d.text, "categories": [path]})
    for subject, path in PATHS.items()
    for d in documents(subject, 30, seed=1)
)


async def paths(api, name):
    return [c["path"] for c in (await api.get(f"/v1/databases/{name}"))["categories"]]


async def test_given_taxonomy_classifies_databases_added_before_and_after_it(api, engines):
    await api.register(engines.registration("law"), engines.registration("cooking"))
    await api.do("PUT", "/v1/taxonomy", data=EXAMPLES, headers=NDJSON)
    await api.register(engines.registration("sailing", sampling={"documents": 30}))

    for name in ("law", "cooking", "sailing"):
        assert await paths(api, name) == [PATHS[name]]
    [evidence] = (await api.get("/v1/databases/law/categories"))["categories"]
    assert set(evidence["terms"]) & set(SUBJECTS["law"].split())
    assert evidence["examples"][0]["id"].startswith("law-")
    leisure = await api.get("/v1/categories/leisure")
    assert {holder["name"] for holder in leisure["databases"]} == {"cooking", "sailing"}

    await api.do("DELETE", "/v1/taxonomy")
    assert (await api.get("/v1/taxonomy"))["learned"]


async def test_bad_upload_is_refused_by_row_and_the_old_taxonomy_serves_on(api, engines):
    await api.do("PUT", "/v1/taxonomy", data=EXAMPLES, headers=NDJSON)
    await api.register(engines.registration("law"))

    reply = await api.send("PUT", "/v1/taxonomy", data=EXAMPLES + "\n{oops", headers=NDJSON)

    assert reply.status == 400
    assert "row 121" in (await reply.json())["detail"]
    await api.do("POST", "/v1/admin/reclassify")
    assert await paths(api, "law") == ["society"]


async def test_outline_is_filled_from_the_samples(api, engines):
    outline = "path,keywords\nstars,telescope; galaxy\nkitchen,recipe; oven\n"
    await api.do("PUT", "/v1/taxonomy", data=outline, headers={"Content-Type": "text/csv"})

    await api.register(engines.registration("astronomy"), engines.registration("cooking"))

    assert [await paths(api, name) for name in ("astronomy", "cooking")] == [["stars"], ["kitchen"]]


async def test_pins_and_exclusions_survive_reclassification(api, engines):
    engines.engines["both"] = Engine(documents("law") + documents("cooking"))
    await api.do("PUT", "/v1/taxonomy", data=EXAMPLES, headers=NDJSON)
    await api.register(engines.registration("both"))

    await api.do("PUT", "/v1/databases/both/categories/science > sky", json={"held": True})
    await api.do("PATCH", "/v1/databases/both", json={"excluded": ["Leisure>Food"]})
    await api.do("POST", "/v1/admin/reclassify", json={"sample": True})

    assert set(await paths(api, "both")) == {"society", "science > sky"}


async def test_renamed_category_keeps_its_name_through_relearning(api, engines):
    await api.register(engines.registration("law"), engines.registration("sailing"))
    [category, *_] = (await api.get("/v1/databases/law"))["categories"]

    await api.do("PATCH", f"/v1/categories/{category['id']}", json={"label": "Legal & <b"})
    await api.register(engines.registration("cooking"))
    await api.do("POST", "/v1/admin/reclassify")

    assert (await api.get(f"/v1/categories/{category['id']}"))["category"]["label"] == "Legal & <b"


async def test_exported_learned_taxonomy_can_be_edited_and_loaded(api, engines):
    await api.register(engines.registration("law"), engines.registration("sailing"))
    [path, *_] = await paths(api, "law")
    exported = await (await api.send("GET", "/v1/taxonomy/export?format=csv")).text()

    edited = exported.replace(path, "justice")
    await api.do("PUT", "/v1/taxonomy", data=edited, headers={"Content-Type": "text/csv"})

    assert "justice" in await paths(api, "law")
    assert not (await api.get("/v1/taxonomy"))["learned"]


async def test_own_categories_are_mapped_to_the_taxonomy_on_joining(api, engines):
    shelves = {"law": "Jurisprudence", "cooking": "Cuisine"}
    engines.engines["library"] = Engine(
        [
            Document(d.id, d.title, d.text, category=shelf)
            for subject, shelf in shelves.items()
            for d in documents(subject)
        ]
    )
    registration = engines.registration("library")
    registration["fields"]["category"] = "category"
    await api.do("PUT", "/v1/taxonomy", data=EXAMPLES, headers=NDJSON)

    await api.register(registration)

    mapping = (await api.get("/v1/databases/library/categories"))["mapping"]
    assert {(pair["source"], pair["path"]) for pair in mapping} == {
        ("Jurisprudence", "society"),
        ("Cuisine", "leisure > food"),
    }


async def test_changed_language_takes_effect_at_the_next_start(tmp_path, engines):
    async def is_known(api):
        return bool((await api.get("/v1/route", q="verdicts"))["categories"])

    async with broker_api(tmp_path, language="none") as api:
        await api.register(engines.registration("law"))
        assert not await is_known(api)

    async with broker_api(tmp_path, language="english") as api:
        await api.do("PATCH", "/v1/databases/law", json={})
        assert await is_known(api)
