"""MkDocs hooks that put the README and the other linked files from outside docs/ on the site.

Links are written to work in a checkout. On the site, the root and docs/ become one folder.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
PAGES = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")
EXAMPLES = ("examples/*.py", "examples/*.ipynb", "examples/*/*.py", "examples/*/*.toml")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for pattern in (*PAGES, *EXAMPLES):
        for path in ROOT.glob(pattern):
            name = path.relative_to(ROOT).as_posix()
            files.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return re.sub(r"\]\((docs|\.\.)/", "](", markdown)
