"""The docs against the product."""

import re
import shlex

import pytest

from benchmarks.commands import paths
from bus_schemas.site.file import read_site
from tests.support.hospitals import command
from tests.support.rig import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_lists_every_command():
    reference = (ROOT / "docs/commands.md").read_text()
    assert [path for path in paths() if path and f"`{' '.join(path)}" not in reference] == []


def test_the_example_site_file_is_one(tmp_path):
    (tmp_path / "site.toml").write_text(*blocks("site-file.md", "toml"))
    assert read_site(tmp_path / "site.toml").waitlist.beds == 41


def test_the_tutorial_runs(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    lines = "".join(blocks("tutorial.md", "sh")).replace("\\\n", "").splitlines()
    said = {words[1]: command(*words[1:]) for words in map(shlex.split, lines)}
    assert all(said.values())
    assert "Likely to be crowded tonight: Medical" in said["forecast"]
    assert "a day early" in said["plan"]
    assert "fewer beds occupied" in said["compare"]
    assert "Not enough evidence" in said["scorecard"]
