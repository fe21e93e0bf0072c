"""MkDocs hooks, by which the same Markdown reads well in the repository and on the site."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parent
LINK = re.compile(r"\[([^\]]+)\]\((\.\./[^)#]+)\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """The README is the home page. Its links start one folder further up than the pages' do."""
    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
    home = re.sub(r"\]\((?!http|#)", "](../", readme).replace("](../docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    return files


def on_page_content(html: str, page: Page, **_: object) -> str:
    """A search for a term leads first to the glossary."""
    if page.file.src_uri == "glossary.md":
        page.meta["search"] = {"boost": 4}
    return html


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Unlink the repository's other files, which the site lacks. A broken link stays, and fails."""

    def on_site(link: re.Match[str]) -> str:
        target = (DOCS / page.file.src_uri).parent.joinpath(link[2]).resolve()
        return link[1] if target.exists() and not target.is_relative_to(DOCS) else link[0]

    return LINK.sub(on_site, markdown)
