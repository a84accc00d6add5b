"""The manual's commands and snippets run, in order, page by page."""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def runs_something(page):
    return any(kind in ("sh", "python") for kind, _, _ in BLOCK.findall(page.read_text("utf-8")))


@pytest.mark.parametrize("page", [*filter(runs_something, PAGES)], ids=lambda page: page.name)
def test_a_page_runs(cli, own_registry, page):
    shutil.copytree(ROOT / "examples", "examples")
    scope = {"__name__": "__main__"}
    for kind, title, text in BLOCK.findall(page.read_text("utf-8")):
        if "compress" in text and not find_spec("constriction"):
            continue
        if title:
            Path(title).write_text(text, "utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), scope)
        elif kind == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                if (words := shlex.split(line, comments=True))[:1] == ["ruleweave"]:
                    result = cli(*words[1:])
                    assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
