"""Labelled documents on made-up subjects. The subject `a/b` is the category `a > b`."""

import json

from broker.taxonomy.read import read_taxonomy
from tests.support.subjects import texts_on

SUBJECTS = [f"{field}/{field}{n}" for field in ("art", "law", "sea", "sky") for n in range(4)]


def path_of(subject):
    return subject.replace("/", " > ")


def labelled(subjects, count=20, seed=0):
    return [
        {"id": f"{subject}{n}", "text": text, "categories": [path_of(subject)]}
        for subject in subjects
        for n, text in enumerate(texts_on(subject, count, seed))
    ]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def taxonomy_file(rows):
    return read_taxonomy(json_lines(rows), "application/x-ndjson")
