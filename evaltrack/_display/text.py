"""Users' text stays text: in a terminal, in Markdown, in LaTeX and in file names."""

import re
from collections.abc import Sequence

from rich.cells import cell_len

# Controls, line separators, bidirectional overrides, and what XML or UTF-8 cannot hold.
_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_WORD_BREAK = re.compile(r"[\s_/(,=-]|(?<=[a-z])(?=[A-Z])")
_LONG_WORD = re.compile(r"\S{20}")
_MARKDOWN = re.compile(
    r"[\\`*\[\]<>&|~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\."
    r"|^[-+= ]|^\d(?=\d*[.)]( |$))"  # what would start a list or a block of code
)
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "²": "$^2$",
    }
)


def visible(text: object) -> str:
    """One line, with control characters spelt out as Python does."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def shortened(text: object, most: int) -> str:
    """Cut in the middle, since long names often differ only at one end."""
    whole = visible(text)
    if cell_len(whole) <= most:
        return whole
    head, tail = whole[: most * 3 // 5], whole[-(most - 1 - most * 3 // 5) :]
    while cell_len(head + tail) >= most:
        head, tail = (head[:-1], tail) if len(head) > len(tail) else (head, tail[1:])
    # Back to the nearest break between words, unless that would leave next to nothing.
    breaks = [found.span() for found in _WORD_BREAK.finditer(whole)]
    end, start = len(head), len(whole) - len(tail)
    head = whole[: max((n for n, _ in breaks if end / 3 <= n <= end), default=end)]
    tail = whole[min((n for _, n in breaks if start <= n < len(whole) - 1), default=start) :]
    return f"{head}…{tail}"


def pieces(name: str) -> list[str]:
    """Where a name that has no spaces to wrap at may be wrapped."""
    ends = [found.end() for found in _WORD_BREAK.finditer(name)] if _LONG_WORD.search(name) else []
    return [name[start:end] for start, end in zip([0, *ends], [*ends, len(name)], strict=True)]


def short_names(names: Sequence[str], most: int) -> list[str]:
    """Names that are cut to the same text are numbered, so that they stay apart."""
    short = [shortened(name, most) for name in names]
    if len(set(short)) == len(short):
        return short
    return [
        f"{shortened(name, most - 4)} #{number}" if short.count(cut) > 1 else cut
        for number, (name, cut) in enumerate(zip(names, short, strict=True), 1)
    ]


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def markdown(text: object) -> str:
    """Character references, unlike backslashes, mean the same in every dialect of Markdown."""
    return _MARKDOWN.sub(lambda found: f"&#{ord(found[0])};", visible(text))


def latex(text: object) -> str:
    return visible(text).translate(_LATEX)


def slug(text: str) -> str:
    """A part of a file name that any file system takes. It may be empty, and is not unique."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:32].strip("-")
