"""Users' text stays text: in a terminal, in Markdown and in file names."""

import collections
import re
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

# Controls, line separators, bidirectional overrides, and what XML or UTF-8 cannot hold.
_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_WORD_BREAK = re.compile(r"[\s_/(,=-]|(?<=[a-z])(?=[A-Z])")
_SPACE_OR_BRACKET = re.compile(r"[\s,()]")
_LONG_WORD = re.compile(r"\S{20}")
_MARKDOWN = re.compile(
    r"[\\`*\[\]<>&|~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\."
    r"|^[-+= ]|^\d(?=\d*[.)]( |$))"  # what would start a list or a block of code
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
    """The names, shortened. Those that would be cut to the same text keep what tells them apart."""
    alike = collections.defaultdict(list)
    for name in sorted(set(names)):
        alike[shortened(name, most)].append(name)
    short: dict[str, str] = {}
    for cut, own in alike.items():
        short |= dict(zip(own, _told_apart(own, most) if len(own) > 1 else [cut], strict=True))
    if len(set(short.values())) < len(short):
        short = {name: f"{shortened(name, most - 4)} #{n}" for n, name in enumerate(short, 1)}
    return [short[name] for name in names]


def _told_apart(names: list[str], most: int) -> list[str]:
    """The start of each, and its words that the others lack. Failing that, its parts of words."""
    for breaks in (_SPACE_OR_BRACKET, _WORD_BREAK):
        words = [breaks.split(name) for name in names]
        shared = set.intersection(*map(set, words))
        own = [shortened(" ".join(w for w in each if w not in shared), most - 4) for each in words]
        if len(set(own)) == len(own) and not any("…" in each for each in own):
            break
    start = shortened(names[0], most).partition("…")[0]
    start = set_cell_size(start, most - 1 - max(map(cell_len, own))).rstrip()
    return [f"{start}…{each}" for each in own]


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def markdown(text: object) -> str:
    """Character references, unlike backslashes, mean the same in every dialect of Markdown."""
    return _MARKDOWN.sub(lambda found: f"&#{ord(found[0])};", visible(text))


def slug(text: str) -> str:
    """A part of a file name that any file system takes. It may be empty, and is not unique."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:32].strip("-")
