"""Notes for the user. They go to standard error, so that results stay alone on standard output."""

import re
import sys

from evaltrack._secrets import redact

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def note(message: str) -> None:
    visible = _CONTROL.sub(lambda found: repr(found[0])[1:-1], redact(message))
    print(visible, file=sys.stderr, flush=True)
