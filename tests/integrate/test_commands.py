import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from broker.cli.main import app
from broker.evaluate.integration import DISTRIBUTIONS, spread
from tests.support.catalogs import aisles, as_csv, items

TRUTH = items(160, "s")
INTEGRATE = "integrate --master master.csv --source source.csv --output out.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "master.csv").write_bytes(as_csv(items(400, "m")))
    (tmp_path / "source.csv").write_bytes(as_csv(aisles(TRUTH)))
    return tmp_path


def run(command, typed=None):
    return CliRunner().invoke(app, command, input=typed)


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_every_row_comes_back_in_order_with_a_category(folder):
    assert "Wrote 160 items" in run(f"{INTEGRATE} --mapping mapping.csv").output
    written = rows(folder / "out.csv")
    assert [(row["SKU"], row["Name"]) for row in written] == [(i.id, i.title) for i in TRUTH]
    assert sum(r["category"] == i.category for r, i in zip(written, TRUTH, strict=True)) > 110
    first = rows(folder / "mapping.csv")[0]
    assert (first["source_category"], first["category"]) == ("aisle 0", "cameras")


def test_answers_typed_in_the_terminal_are_kept_for_the_next_import(folder):
    asked = run(f"{INTEGRATE} --ask", typed="nonsense\nSOFA\n1\n\nq\n")
    assert "No category has those words" in asked.output
    [answer] = rows(folder / "out.answers.csv")
    assert answer["category"] == "sofas"
    (folder / "source.csv").write_bytes(as_csv(aisles(TRUTH[::-1])))
    run(INTEGRATE)
    [kept] = [row for row in rows(folder / "out.csv") if row["status"] == "confirmed"]
    assert (kept["id"], kept["category"]) == (answer["id"], "sofas")


def test_answer_for_a_mistyped_id_is_pointed_out(folder):
    (folder / "out.answers.csv").write_text(f"id,category\n{TRUTH[0].id},sofas\nx7,sofas")
    assert "the source lacks: x7." in run(INTEGRATE).output


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--column id=Category", "is in row"),
        ("--output source.csv", "would be overwritten"),
        ("--mapping nowhere/mapping.csv", "a folder that exists"),
        ("--mapping mapping.pdf", "does not tell the format"),
        ("--answers missing.csv", "No such file"),
    ],
)
def test_refusal_leaves_every_file_as_it_was(folder, flags, cause):
    (folder / "out.csv").write_text("yesterday's")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cause in str(run(f"{INTEGRATE} {flags}").exception)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_synthetic_sources_follow_the_papers_distributions():
    labels = np.arange(100_000) % 10
    shifts = (spread(labels, DISTRIBUTIONS["GaussianA"], np.random.default_rng(0)) - labels) % 10
    assert np.bincount(shifts) / 1000 == pytest.approx([68.2, 27.2, 4.3, 0.3], abs=0.5)


def test_evaluation_shows_that_closer_catalogs_gain_more(folder):
    (folder / "master.csv").write_bytes(as_csv(items(1500, "m")))
    done = run("evaluate integration --master master.csv --folds 1 --plots plots --json")
    perfect, *_, loosest = json.loads(done.output).values()
    assert perfect["basic"] == loosest["basic"] < 0.85
    assert perfect["by_weight"][-1] == 1
    assert loosest["by_weight"][-1] < loosest["basic"] < loosest["default"] + 0.1
    assert perfect["by_category_size"][0] < perfect["by_category_size"][-1]
    assert len(list((folder / "plots").glob("*.png"))) == 3


def test_evaluation_of_a_real_pair_agrees_with_an_integration(folder):
    (folder / "truth.csv").write_bytes(as_csv(TRUTH, "id,title,text,category"))
    done = run(
        "evaluate integration --master master.csv --source source.csv --truth truth.csv --json"
    )
    run(INTEGRATE)
    pairs = zip(rows(folder / "out.csv"), TRUTH, strict=True)
    right = sum(row["category"] == item.category for row, item in pairs)
    assert json.loads(done.output)["default"] == right / 160
