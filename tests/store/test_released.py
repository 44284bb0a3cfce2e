"""Every release must open the stores of all earlier ones. make_released.py says what they hold."""

import lzma

import pytest

from broker.demo.engines import serving
from tests.store.make_released import KEY, PATHS, RELEASED
from tests.support.brokers import TOKEN, broker_api, subject_engines


async def routed(api, query, token=TOKEN):
    return [found["name"] for found in (await api.get("/v1/route", token, q=query))["databases"]]


async def check_whole(api, stars):
    listed = {found["name"]: found for found in (await api.get("/v1/databases"))["databases"]}
    assert [(listed[name]["status"], listed[name]["size"]) for name in PATHS] == [("ready", 60)] * 3
    [pinned] = [share for share in listed["law"]["categories"] if share["pinned"]]
    assert pinned["path"].endswith(stars)

    assert (await routed(api, "garlic"))[0] == "cooking"
    assert await routed(api, "verdict", KEY) == ["law"]
    assert "law" not in await routed(api, "verdict", None)
    evidence = (await api.get("/v1/databases/cooking/categories"))["categories"][0]
    assert evidence["terms"]
    assert evidence["examples"][0]["id"].startswith("cooking-")

    items = (await api.get("/v1/catalogs/shop/items"))["items"]
    placed = {item["placement"]["id"]: item["placement"]["category"] for item in items}
    assert len(placed) == 60
    assert placed["law-2-0"].endswith(stars)


@pytest.mark.parametrize("file", sorted(RELEASED.iterdir()), ids=lambda file: file.name)
async def test_released_store_opens_whole_and_can_be_changed(tmp_path, file):
    (tmp_path / "topicbroker.sqlite").write_bytes(lzma.decompress(file.read_bytes()))
    stars = "night sky" if "learned" in file.name else "science > astronomy"

    async with (
        broker_api(tmp_path, refresh_days=0) as api,
        serving(subject_engines("sailing")) as engines,
    ):
        await check_whole(api, stars)
        assert stars in await (await api.send("GET", "/v1/taxonomy/export")).text()

        # In this order each stored part is used before it is made anew.
        await api.do("POST", "/v1/admin/reclassify", json={"databases": ["law"]})
        await api.do("POST", "/v1/catalogs/shop/answers", json={"answers": {"law-2-1": None}})
        await api.register(engines.registration("sailing"))
        await api.do("POST", "/v1/admin/reclassify")

        await check_whole(api, stars)
        assert "sailing" in await routed(api, "regatta")
