"""The manual agrees with the code, and with itself."""

import ast
import re
from collections import Counter

import pytest
from ansible_collections.warmpool.k8s.tests.support import reasons

CHECKOUT = reasons.PLUGINS.parent
PAGES = [path for pattern in ("*.md", "docs/**/*.md", "roles/*/*.md") for path in sorted(CHECKOUT.glob(pattern))]
TROUBLESHOOTING = CHECKOUT / "docs/troubleshooting.md"


@pytest.fixture(scope="module")
def source():
    return reasons.nodes()


def explained(page):
    """The reasons in the first column of a page's tables."""
    cells = re.findall(r"^\| (`[^|]*)", page.read_text(), re.MULTILINE)
    return set(re.findall(r"`([A-Z]\w*[a-z]\w*)`", " ".join(cells)))


def test_troubleshooting_has_every_reason(source):
    in_code = reasons.reasons(source)

    assert {"Incompatible", "Download", "Ambiguous", "Unwritable", "Throttled", "Stalled", "NoController"} <= in_code
    assert sorted(in_code - explained(TROUBLESHOOTING)) == []


def test_troubleshooting_has_no_reason_that_the_code_has_lost(source):
    texts = {node.value for node in source if isinstance(node, ast.Constant)}
    put_together = r"Dataset.+|Insufficient.+|.+NotObserved"

    assert [reason for reason in explained(TROUBLESHOOTING) - texts if not re.fullmatch(put_together, reason)] == []


def test_a_page_that_troubleshooting_refers_to_explains_those_reasons():
    rows = re.findall(r"^\| (`[^|]*) \| \[.*\]\((\S+\.md)\S*\) \|$", TROUBLESHOOTING.read_text(), re.MULTILINE)

    assert rows
    for cell, page in rows:
        assert set(re.findall(r"\w+", cell)) <= explained(TROUBLESHOOTING.with_name(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(CHECKOUT)}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (CHECKOUT / "README.md").read_text()

    assert [page.name for page in CHECKOUT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_a_class_name_means_one_thing(source):
    names = Counter(node.name.lstrip("_") for node in source if isinstance(node, ast.ClassDef))
    dictated_by_ansible = {"ActionModule", "FilterModule", "LookupModule", "ModuleDocFragment"}

    assert {name for name, count in names.items() if count > 1} - dictated_by_ansible == set()
