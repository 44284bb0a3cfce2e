"""Each page's marked examples run in order, in an empty folder, against a broker of its own.

The broker stands in for 127.0.0.1:8750 and holds `astronomy`, `cooking` and `law`. Those engines,
and `sailing`, stand in for 127.0.0.1:9000/NAME/search?q=&n=&start=.
"""

import ast
import json
import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from yarl import URL

from tests.docs.examples import PAGES, examples_in, fits
from tests.support.brokers import TOKEN, subject_engines
from tests.support.hosted import hosted_broker, hosted_engines


@pytest.fixture(scope="module")
def engines():
    with hosted_engines(subject_engines()) as served:
        yield served


@pytest.fixture(scope="module")
def stocked_data(engines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    with hosted_broker(folder, engines) as broker:
        broker.register("astronomy", "cooking", "law")
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples_in(page.read_text())], ids=lambda page: page.name
)
def test_examples_run_as_written(page, engines, stocked_data, tmp_path):
    data, folder = shutil.copytree(stocked_data, tmp_path / "data"), tmp_path / "work"
    folder.mkdir()
    with hosted_broker(data, engines) as broker:
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "TOPICBROKER_URL": broker.url,
            "TOPICBROKER_DATA": str(data),
            "TOPICBROKER_ADMIN_TOKEN": TOKEN,
        }
        addresses = {
            f"{host}:{port}": f"{host}:{URL(real).port}"
            for host in ("127.0.0.1", "localhost")
            for port, real in ((8750, broker.url), (9000, engines.origin))
        }
        for example in examples_in(page.read_text()):
            example.run(folder, environment, addresses)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_that_cannot_run_are_at_least_well_formed(page):
    readers = {"json": json.loads, "toml": tomllib.loads, "python": ast.parse}
    for block in MarkdownIt().parse(page.read_text()):
        if block.type == "fence" and block.info in readers:
            readers[block.info](block.content)


@pytest.mark.parametrize(
    "block",
    [
        "```sh test\nfalse\ntrue\n```",
        "```sh test\nfalse | cat\n```",
        "```python test\nraise SystemExit(1)\n```",
        "```console test\n$ echo one\ntwo\n```",
        "```sh test\necho one\n```\n```text output\ntwo\n```",
    ],
)
def test_an_example_that_is_wrong_fails(block, tmp_path):
    [example] = examples_in(block)
    with pytest.raises(AssertionError):
        example.run(tmp_path, os.environ, {})


def test_only_dots_stand_for_output_that_is_left_out():
    assert fits("a ...\n d", "a b\nc   d\n")
    assert not fits("a d", "a b c d")
    assert not fits("a b", "a b c")
