"""The four journeys, in a real Chromium."""

import asyncio
import csv
import json
import re

import pytest
from aiohttp import web
from msgspec.structs import replace
from playwright.sync_api import expect

from broker.demo.engines import Engine
from tests.support.brokers import SUBJECTS, TOKEN, documents
from tests.support.hosted import hosted_broker, hosted_engines

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = """<img src=x onerror=alert(1)>"'</template><script>alert(2)</script>&amp;"""
#: A label cannot hold ">", which separates levels.
MARKED_LABEL = """<img src=x onerror=alert(1) "'&amp; food"""
PHONE = {"width": 320, "height": 640}
PATHS = {
    "astronomy": "science > sky",
    "cooking": f"life > {MARKED_LABEL}",
    "law": "life > courts",
    "sailing": "sport > boats",
}


@web.middleware
async def law_hangs_on_request(request, handler):
    if request.path == "/law/search" and "hang" in request.query["q"]:
        await asyncio.Event().wait()
    return await handler(request)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    collections = {subject: documents(subject) for subject in SUBJECTS}
    collections["cooking"][0] = replace(
        collections["cooking"][0], title=f"trap {MARKUP}", text=f"garlic {MARKUP} trap"
    )
    examples = [
        {"id": example.id, "text": example.text, "categories": [path]}
        for subject, path in PATHS.items()
        for example in documents(subject, 20, seed=1)
    ]
    engines = {name: Engine(collection) for name, collection in collections.items()}
    with (
        hosted_engines(engines, [law_hangs_on_request]) as served,
        hosted_broker(tmp_path_factory.mktemp("data"), served) as hosted,
    ):
        rows = "\n".join(map(json.dumps, examples)).encode()
        hosted.admin.wait(hosted.admin.replace_taxonomy(rows, "application/x-ndjson"))
        hosted.register("astronomy", "cooking", "law", markup=False)
        yield hosted


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def link(tab, name):
    return tab.get_by_role("link", name=name, exact=True)


def sign_in(tab):
    tab.get_by_label("Admin token or key").fill(TOKEN)
    tab.keyboard.press("Enter")
    expect(button(tab, "Sign out")).to_be_visible()


def width(tab):
    tab.wait_for_load_state()
    return tab.evaluate("document.documentElement.scrollWidth")


def sources(tab):
    tab.locator("#results").wait_for()
    return set(tab.locator("#results .source a").all_inner_texts())


@pytest.mark.parametrize("scripts", [True, False], ids=["with scripts", "without"])
def test_a_search_shows_highlights_sources_reasons_and_further_pages(site, visit, scripts):
    tab = visit(site.url, java_script_enabled=scripts)
    tab.goto("/")
    tab.get_by_role("searchbox").fill("telescope")
    tab.keyboard.press("Enter")

    assert sources(tab) == {"astronomy"}
    first_page = tab.get_by_role("listitem").locator("h2 a")
    expect(first_page).to_have_count(10)
    seen = {hit.get_attribute("href") for hit in first_page.all()}
    assert set(tab.locator("mark").all_inner_texts()) == {"telescope"}

    reason = tab.get_by_text("none of its categories matches")
    expect(reason).to_be_hidden()
    tab.get_by_text(re.compile("Asked [12] of 3 databases")).click()
    expect(reason).to_be_visible()
    expect(link(tab, "science › sky")).to_be_visible()

    link(tab, "Next").click()
    expect(tab.get_by_text("Page 2")).to_be_visible()
    further = {hit.get_attribute("href") for hit in tab.locator("#results h2 a").all()}
    assert len(further) == 10 and not further & seen

    link(tab, "Search all 3").click()
    expect(tab.get_by_text("Asked 3 of 3 databases")).to_be_visible()


def test_hits_show_while_a_database_is_silent_and_it_is_named_at_the_end(site, visit):
    tab = visit(site.url)
    tab.add_init_script("""
        window.shown = [];
        new MutationObserver(() => {
            if (!document.getElementById("results")) shown.push(document.body?.innerText ?? "");
        }).observe(document, {childList: true, subtree: true});
    """)
    tab.goto("/?q=trap+hang&route=all")

    early = [text for text in tab.evaluate("shown") if "waiting for law" in text]
    assert any(f"trap {MARKUP}" in text for text in early)
    expect(tab.get_by_role("status")).to_contain_text("law did not answer in time")
    expect(tab.get_by_role("heading", level=2)).to_have_count(1)


def test_markup_in_a_query_a_title_and_a_snippet_shows_as_text(site, visit):
    tab = visit(site.url)
    tab.goto("/?q=trap&route=all")
    expect(tab.locator("#results li h2")).to_have_text(f"trap {MARKUP}")
    expect(tab.locator("#results li p").last).to_have_text(f"garlic {MARKUP} trap")

    tab.get_by_role("searchbox").fill(MARKUP)
    tab.keyboard.press("Enter")
    expect(tab).to_have_title(f"{MARKUP} · topicbroker")
    expect(tab.get_by_role("searchbox")).to_have_value(MARKUP)
    expect(tab.locator("main img, main script")).to_have_count(0)


def test_topics_lead_from_the_treemap_to_a_search_within_one(site, visit):
    tab = visit(site.url)
    tab.goto("/topics")
    life, science = (tab.locator(".tile", has_text=n).bounding_box() for n in ("life", "science"))
    ratio = life["width"] * life["height"] / (science["width"] * science["height"])
    assert ratio == pytest.approx(2, rel=0.15)  # two databases against one of the same size

    tab.locator(".treemap").get_by_text(MARKED_LABEL).click()
    expect(tab.get_by_role("heading", level=1)).to_have_text(MARKED_LABEL)
    expect(tab.locator("td a")).to_have_text(["cooking"])
    terms = tab.locator(".terms a").all_inner_texts()
    assert len(set(terms) & set(SUBJECTS["cooking"].split())) >= 3

    tab.get_by_label("Search within this topic").fill("report")  # a word of every database
    tab.keyboard.press("Enter")
    assert sources(tab) == {"cooking"}
    expect(tab.locator(".scope")).to_contain_text(f"life › {MARKED_LABEL}")


def test_a_database_is_added_by_its_url_then_pinned_reclassified_and_removed(site, visit):
    tab = visit(site.url)
    tab.goto("/databases")
    link(tab, "Add a database").click()
    sign_in(tab)
    tab.get_by_label("URL", exact=True).fill(f"{site.engines.origin}/nowhere/search?q=mast")
    button(tab, "Preview").click()
    expect(tab.get_by_role("alert")).to_be_visible()
    expect(button(tab, "Add this database")).to_have_count(0)

    tab.get_by_label("URL", exact=True).fill(f"{site.engines.origin}/sailing/search?q=mast")
    tab.get_by_text("Credentials, fields and rate").click()
    tab.get_by_label("Requests a second").fill("10")
    button(tab, "Preview").click()
    expect(tab.locator(".hits li").first).to_contain_text("https://sailing.example/")

    tab.get_by_label("Name", exact=True).fill("law")
    button(tab, "Add this database").click()
    expect(tab.get_by_role("alert")).to_contain_text("registered already")
    tab.get_by_label("Name", exact=True).fill("sailing")
    button(tab, "Add this database").click()
    expect(tab.locator("progress[value]")).to_be_visible()
    expect(tab.get_by_role("status")).to_contain_text("ready to be searched")
    expect(link(tab, "sport › boats")).to_be_visible()

    tab.get_by_label("Topic to pin").fill(PATHS["cooking"])
    button(tab, "Pin").click()
    pinned = tab.get_by_role("row").filter(has_text=MARKED_LABEL)
    expect(pinned).to_contain_text("pinned")
    button(tab, "Reclassify").click()
    expect(tab.get_by_role("status")).to_have_text("Reclassified.")
    expect(pinned).to_contain_text("pinned")

    tab.get_by_label("Search this database").fill("mast")
    tab.keyboard.press("Enter")
    assert sources(tab) == {"sailing"}
    link(tab, "Databases").click()
    row = tab.get_by_role("row").filter(has_text="sailing")
    expect(row).to_contain_text(re.compile(r"ready.*boats.*\d+ ms\s+0 of \d", re.DOTALL))

    link(tab, "sailing").click()
    tab.get_by_text("Remove…").click()
    button(tab, "Yes, remove it").click()
    expect(tab.get_by_role("status")).to_contain_text("is removed")
    expect(tab.locator("a.name")).to_have_text(["astronomy", "cooking", "law"])


def test_a_catalog_is_uploaded_questioned_corrected_and_downloaded(site, visit, tmp_path):
    file = tmp_path / "Spring list.csv"
    with file.open("w", newline="") as output:
        rows = csv.writer(output)
        rows.writerow(["SKU", "Name", "Description", "Category"])
        for subject in ("astronomy", "law"):
            items = documents(subject, 15, seed=2)
            rows.writerows([item.id, item.title, item.text, subject] for item in items)
        rows.writerow([f"vague {MARKUP}", MARKUP, "comet garlic verdict", f"odd {MARKED_LABEL}"])
    tab = visit(site.url)
    tab.goto("/catalogs")
    sign_in(tab)

    tab.get_by_label("Catalog file").set_input_files(
        {"name": "twice.csv", "mimeType": "text/csv", "buffer": b"id,title\n1,a\n1,b\n"}
    )
    button(tab, "Upload").click()
    expect(tab.get_by_role("alert")).to_contain_text(re.compile("row 3", re.IGNORECASE))
    tab.get_by_label("Catalog file").set_input_files(file)
    button(tab, "Upload").click()

    question = tab.get_by_role("group", name=MARKUP)
    question.get_by_label("Another category").fill(PATHS["sailing"])
    button(tab, "Save the answers and retune").click()
    expect(link(tab, "Confirmed: 1")).to_be_visible()

    items = tab.locator("tbody tr")
    shares = [int(re.sub(r"\D", "", text)) for text in items.locator(".share").all_inner_texts()]
    assert len(shares) == 31 and shares == sorted(shares)
    items.first.get_by_text("Correct or confirm").click()
    corrected = items.first.get_by_role("radio").first.get_attribute("name").partition(":")[2]
    items.first.get_by_label("Another category").fill(PATHS["cooking"])
    button(tab, "Save").click()
    expect(link(tab, "Confirmed: 2")).to_be_visible()

    with tab.expect_download() as download:
        button(tab, "Download the items").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as result:
        placed = {row["SKU"]: row["category"] for row in csv.DictReader(result)}
    assert placed.pop(corrected) == PATHS["cooking"]
    assert placed.pop(f"vague {MARKUP}") == PATHS["sailing"]
    assert placed == {id: PATHS[id.partition("-")[0]] for id in placed} and len(placed) == 29

    link(tab, "Mapping").click()
    odd = items.filter(has_text=f"odd {MARKED_LABEL}")
    expect(odd).to_contain_text("sport › boats")
    odd.get_by_text("Correct").click()
    odd.get_by_label("The right category").fill(PATHS["law"])
    button(tab, "Move 1 item").click()
    expect(odd).to_contain_text("life › courts")

    tab.set_viewport_size(PHONE)
    for view in ("Questions", "Items", "Mapping"):
        tab.get_by_role("navigation").get_by_text(view).click()
        assert width(tab) <= PHONE["width"], view


def test_a_form_on_another_port_cannot_use_the_session(site, browser):
    @web.middleware
    async def neighbour(request, handler):
        form = f'<form method="post" action="{site.url}/databases/law/remove"><button>Win</button>'
        return web.Response(text=form, content_type="text/html")

    with hosted_engines({}, [neighbour]) as other, browser.new_context() as context:
        tab = context.new_page()
        tab.goto(f"{site.url}/sign-in")
        sign_in(tab)
        tab.goto(other.origin)
        button(tab, "Win").click()
        expect(tab.get_by_role("alert")).to_contain_text("nothing was changed")
    assert site.admin.database("law").status == "ready"


def test_the_keyboard_alone_searches_and_opens_the_reasons(site, visit):
    tab = visit(site.url)
    tab.goto("/?q=comet")
    tab.keyboard.press("/")
    tab.keyboard.type("verdict\n")
    tab.wait_for_url("/?q=verdict")
    for key in ("Tab", "Enter", "Tab", "Tab", "Tab", "Enter"):  # skip link, box, button, summary
        tab.keyboard.press(key)
    expect(link(tab, "life › courts")).to_be_visible()


def test_no_page_is_wider_than_a_phone(site, visit):
    tab = visit(site.url, viewport=PHONE)
    tab.goto("/sign-in")
    sign_in(tab)
    paths = ["/", "/?q=trap+garlic", "/topics", "/topics?category=life", "/databases"]
    for path in [*paths, "/databases/cooking", "/add", "/catalogs", "/nowhere"]:
        tab.goto(path)
        assert width(tab) <= PHONE["width"], path


def test_the_colours_follow_the_systems_scheme(site, visit):
    def brightness(scheme, part):
        tab = visit(site.url, color_scheme=scheme)
        tab.goto("/")
        colour = tab.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    assert brightness("light", "backgroundColor") > 200 > 60 > brightness("light", "color")
    assert brightness("dark", "color") > 200 > 60 > brightness("dark", "backgroundColor")
