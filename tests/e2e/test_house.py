"""The tree's own order: includes run one way, and the manual's links lead somewhere."""

import re

from support.paths import ROOT


def test_includes_run_in_the_order_of_the_architecture_page():
    table = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("## ")[0]
    order = [folder for line in table.splitlines() if line.startswith("| `")
             for folder in re.findall(r"`([^`]+)`", line.split("|")[1])]

    def rank(path):
        return next(index for index, folder in enumerate(order) if path.startswith(folder))

    includes = [(str(path.relative_to(ROOT)), included)
                for top in ("core", "sinks", "tui") for path in (ROOT / top).rglob("*.[ch]")
                for included in re.findall(r'#include "(\w+/[^"]+)"', path.read_text())]
    assert len(includes) > 1000
    assert [pair for pair in includes if rank(pair[1]) > rank(pair[0])] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_in_the_manual_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, page.parent / file if file else page, anchor) for page in pages
             for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text())]
    assert [link for link in links
            if not link[1].exists() or (link[2] and link[2] not in anchors(link[1]))] == []
    assert set(pages[1:]) <= {target for page, target, _ in links if page == pages[0]}
