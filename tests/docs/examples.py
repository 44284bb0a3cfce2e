"""The examples in a page of the docs. A word after a code block's language marks one:

    sh test, python test   it is run, and has to succeed
    console test           each `$ command` is run, and has to print the lines below it
    text output            what the block before has to print (any language will do)
    toml file=NAME         it is saved as NAME, for the blocks after it (any language will do)

In expected output `...` stands for anything, and the amount of white space does not count.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

SHELL = ["bash", "-euo", "pipefail", "-c"]
INTERPRETERS = {"sh": SHELL, "bash": SHELL, "python": [sys.executable, "-c"]}


@dataclass
class Example:
    line: int
    text: str
    interpreter: list[str] | None = None
    file: str | None = None
    expected: str = "..."

    def run(self, folder, environment, addresses):
        """`addresses` maps those in the docs to those that stand in for them."""
        text = self.text
        for written, real in addresses.items():
            text = text.replace(written, real)
        if self.file:
            (folder / self.file).parent.mkdir(parents=True, exist_ok=True)
            (folder / self.file).write_text(text)
            return
        done = subprocess.run(
            [*self.interpreter, text],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        printed = done.stdout
        for written, real in addresses.items():
            printed = printed.replace(real, written)
        assert not done.returncode, f"line {self.line} failed:\n{self.text}\n{printed}{done.stderr}"
        assert fits(self.expected, printed), f"line {self.line} printed:\n{printed}"


def fits(expected, printed):
    parts = ("".join(part.split()) for part in expected.split("..."))
    return bool(re.fullmatch(".*".join(map(re.escape, parts)), "".join(printed.split())))


def examples_in(markdown):
    found = []
    for block in MarkdownIt().parse(markdown):
        if block.type != "fence":
            continue
        line, (language, _, mark) = block.map[0] + 1, block.info.strip().partition(" ")
        if mark == "test" and language == "console":
            found += _session(line, block.content)
        elif mark == "test":
            found.append(Example(line, block.content, INTERPRETERS[language]))
        elif mark == "output":
            found[-1].expected = block.content
        elif mark.startswith("file="):
            found.append(Example(line, block.content, file=mark.removeprefix("file=")))
        elif mark:
            raise ValueError(f"line {line}: the mark '{mark}' is unknown")
    return found


def _session(line, text):
    for exchange in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, expected = re.split(r"(?<!\\)\n", exchange, maxsplit=1)
        yield Example(line, command, SHELL, expected=expected or "...")
