"""What the manual shows is compiled, and what it links to exists."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def unindented(code):
    return "\n" + "".join(line.strip() + "\n" for line in code.splitlines())


def anchors_of(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles}


class Docs(unittest.TestCase):
    def test_all_cpp_and_cmake_comes_from_an_example(self):
        files = [*(ROOT / "examples").rglob("*"),
                 ROOT / "tests/package/CMakeLists.txt"]
        sources = [unindented(x.read_text()) for x in files
                   if x.suffix in (".cpp", ".hpp", ".txt")]
        blocks = [(page.name, code) for page in PAGES for code in re.findall(
            r"(?s)```(?:cpp|cmake)\n(.*?)```", page.read_text())]
        self.assertTrue(blocks)
        self.assertEqual([(page, code) for page, code in blocks
                          if not any(unindented(code) in x for x in sources)],
                         [])

    def test_every_link_leads_somewhere(self):
        broken = []
        for page in PAGES:
            prose = re.sub(r"(?s)```.*?```", "", page.read_text())
            for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                if not target.exists() or (
                        anchor and anchor not in anchors_of(target)):
                    broken.append((page.name, link))
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        readme = PAGES[0].read_text()
        self.assertEqual([x.name for x in PAGES[1:]
                          if f"](docs/{x.name}) |" not in readme], [])
