"""Every link in the manual leads to a file, and to a heading that the file has."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)}


def broken_links(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {file}#{anchor}")
    return broken


def test_the_manuals_links_lead_somewhere():
    assert [link for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")] for link in broken_links(page)] == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# `luge x`, and more\n[1](#luge-x-and-more) [2](a.md#less) [3](b.md) [4](a.md)\n")
    assert broken_links(page) == ["a.md: a.md#less", "a.md: b.md#"]
