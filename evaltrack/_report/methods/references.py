"""A methods section with the works that it cites: as text, and as LaTeX with BibTeX."""

import functools
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources

from evaltrack._display.latex import latex
from evaltrack._display.text import visible

_KINDS = {"journal": "article", "booktitle": "inproceedings", "publisher": "book", "eprint": "misc"}


@dataclass(frozen=True)
class Work:
    """A publication. A sentence cites it by holding its `citation`, such as `Holm, 1979`."""

    citation: str
    fields: dict[str, str]  # BibTeX's

    @property
    def key(self) -> str:
        plain = unicodedata.normalize("NFKD", self.citation.lower())
        return re.sub(r"\band\b|et al|[^a-z0-9]", "", plain)

    def __str__(self) -> str:
        fields = self.fields
        *first, last = fields["author"].split(" and ")
        names = ", ".join([*first, "et al." if last == "others" else "and " * bool(first) + last])
        volume = fields.get("volume", "") + (f"({fields['number']})" if "number" in fields else "")
        venue = "arXiv:" * (self._venue == "eprint") + fields[self._venue]
        place = ", ".join(filter(None, [venue, volume, fields.get("pages")]))
        return f"{names} ({self.citation[-4:]}). {fields['title']}. {place}."

    @property
    def _venue(self) -> str:
        return next(field for field in _KINDS if field in self.fields)

    @property
    def bibtex(self) -> str:
        fields = {key: latex(text) for key, text in self.fields.items()}
        fields |= {"title": f"{{{fields['title']}}}", "year": self.citation[-4:]}  # keeps its case
        if "eprint" in fields:
            fields["howpublished"] = f"arXiv:{fields['eprint']}"
        lines = "".join(f"  {key} = {{{text}}},\n" for key, text in fields.items())
        return f"@{_KINDS[self._venue]}{{{self.key},\n{lines}}}\n"


@functools.cache
def works() -> list[Work]:
    table = resources.files(__package__).joinpath("works.toml").read_text(encoding="utf-8")
    return [Work(*each) for each in tomllib.loads(table).items()]


class Methods:
    """A methods section, from the sentences of each paragraph."""

    def __init__(self, paragraphs: Iterable[Iterable[str]]) -> None:
        self.paragraphs = [text for each in paragraphs if (text := visible(" ".join(each)))]
        self.cited = [work for work in works() if work.citation in " ".join(self.paragraphs)]

    @property
    def text(self) -> str:
        """With its references. Blank lines part the paragraphs."""
        return "\n\n".join([*self.paragraphs, *map(str, self.cited)])

    @property
    def latex(self) -> str:
        text = "\n\n".join(map(latex, self.paragraphs))
        for work in self.cited:
            text = text.replace(latex(work.citation), rf"\citealp{{{work.key}}}")
        needs = r"\usepackage{natbib}, \usepackage[T1]{fontenc} and references.bib"
        return f"% Needs {needs}.\n{text}\n"

    @property
    def bibtex(self) -> str:
        return "\n".join(work.bibtex for work in self.cited)
