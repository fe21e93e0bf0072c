"""Rewrite the description of a run, a version or an experiment, and keep what people added.

A comment at its end, which the UI does not show, holds a hash of each line that evaltrack wrote.
"""

import re
from collections import Counter

from evaltrack._digest import digest

_STAMP = re.compile(r"<!-- evaltrack wrote:([ 0-9a-f]*)-->")
_LONGEST = 5000  # some stores cut a description there
_EARLIER = "*Before evaltrack's last update, this said:*"


def rewritten(old: str | None, new: str) -> str:
    """`new`, between what people wrote above and below evaltrack's lines in `old`.

    If there is no room for it all, the last paragraphs of `new` give way.
    """
    above, below = _by_people(old or "", new)
    paragraphs = new.split("\n\n")
    while True:
        ours = "\n\n".join(paragraphs)
        text = "\n\n".join(filter(None, [above, stamped(ours), below]))
        if len(text) <= _LONGEST:
            return text
        if not paragraphs:
            return "\n\n".join(filter(None, [above, below.removeprefix(f"{_EARLIER}\n\n")]))
        paragraphs.pop()


def stamped(text: str) -> str:
    hashes = (_hash(line) for line in text.splitlines() if line.strip())
    return f"{text}\n\n<!-- evaltrack wrote: {' '.join(hashes)} -->".lstrip("\n")


def is_stamped(text: str) -> bool:
    return _STAMP.search(text) is not None


def _by_people(old: str, new: str) -> tuple[str, str]:
    if not is_stamped(old):  # nothing tells their lines from ours
        known = {*new.split("\n\n"), _EARLIER}
        rest = [each for each in old.split("\n\n") if each.strip() and each not in known]
        return "", "\n\n".join([_EARLIER, *rest]) if rest else ""
    ours = Counter(" ".join(_STAMP.findall(old)).split())
    above: list[str] = []
    below: list[str] = []
    side = above
    for line in _STAMP.sub("", old).splitlines():
        if ours[_hash(line)]:
            ours[_hash(line)] -= 1
            side = below
        elif line.strip() or (side and side[-1].strip()):
            side.append(line)
    return "\n".join(above).strip("\n"), "\n".join(below).strip("\n")


def _hash(line: str) -> str:
    return digest(line.strip())[:6]
