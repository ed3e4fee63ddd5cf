"""The manual's generated pages, links and length. `test_manual.py` runs its examples."""

import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
MAX_GUIDE_WORDS = 7000


def test_generated_references_match_the_code():
    pages = runpy.run_path(str(ROOT / "scripts/generate_reference.py"))["generate_pages"]()
    assert len(pages) == 2
    for path, expected in pages.items():
        assert path.read_text(encoding="utf-8") == expected, f"{path.name} is outdated: run `make reference`"


def test_guides_stay_under_word_limit():
    other_pages = ("architecture", "benchmarks", "model-card")
    guides = [page for page in ROOT.glob("docs/*.md") if page.stem not in other_pages]
    assert 0 < sum(len(page.read_text(encoding="utf-8").split()) for page in guides) < MAX_GUIDE_WORDS


def test_doc_paths_in_python_sources_exist():
    for directory in ("crnn_tf", "training", "converters", "benchmarks"):
        for source in (ROOT / directory).rglob("*.py"):
            for path in re.findall(r"docs/[\w/-]+\.md", source.read_text(encoding="utf-8")):
                assert (ROOT / path).exists(), f"{source}: {path}"


def test_manual_links_resolve():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {name}#{anchor}"
