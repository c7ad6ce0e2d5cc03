"""The manual's links lead somewhere, and its tutorials' commands parse."""

import re
import shlex
from pathlib import Path

import pytest

from onlooker.cli.main import parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors(page):
    """As GitHub makes them. A heading that stands twice is numbered."""
    found = []
    for heading in re.findall(r"^#+ (.+)", prose(page), re.M):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.append(f"{name}-1" if name in found else name)
    return found


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


@pytest.mark.parametrize(
    "page", [PAGES[0], *sorted(ROOT.glob("docs/tutorial-*.md"))], ids=lambda page: page.name
)
def test_commands_parse(page):
    commands = re.findall(
        r"^(?:onlooker|python run.py) (?!test)(.+)", page.read_text("utf-8"), re.M
    )
    assert commands
    for command in commands:
        parse(shlex.split(command, comments=True))
