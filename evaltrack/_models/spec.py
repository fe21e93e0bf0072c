"""Parse `[NAME=]SPEC`. Arguments are Python literals: parsed, and never evaluated."""

import ast
import re
import warnings
from dataclasses import dataclass
from typing import Any, Literal

from evaltrack import _limits
from evaltrack._errors import InputError, examples, suggest
from evaltrack._user_code import absolute_spec, is_function_spec

PRESETS = (
    "logistic",
    "linear-svm",
    "naive-bayes",
    "tree",
    "random-forest",
    "boosting",
    "knn",
    "ridge",
)
BASELINES = ("chance", "frequency", "mean", "per-key", "best-constant")
NO_MODEL = "none"

_SHAPE = re.compile(r"\s*(?P<head>[^=]+?\.py:\w+|[\w.:-]+)\s*(?P<call>\(.*\))?\s*", re.DOTALL)
_CLASS = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*")
_EXAMPLE = "Write it like tree, logistic(C=10), sklearn.svm:SVC or models.py:build."


class tune:
    """Values to choose among, as in `DecisionTreeClassifier(max_depth=tune(2, 4, 8))`.

    Each fold chooses by inner folds of its own training rows.
    """

    def __init__(self, *values: Any) -> None:
        if not values:
            raise InputError("tune() needs values to choose among, as in tune(2, 4, 8).")
        self._values = values

    def __repr__(self) -> str:
        return f"tune({', '.join(map(repr, self._values))})"


@dataclass(frozen=True)
class Spec:
    given_name: str | None
    head: str
    call: str  # the arguments as typed, with their brackets
    arguments: dict[str, Any]

    @property
    def kind(self) -> Literal["preset", "class", "function"]:
        if is_function_spec(self.head):
            return "function"
        return "class" if ":" in self.head else "preset"

    @property
    def absolute(self) -> str:
        """The same from any folder."""
        return (absolute_spec(self.head) if self.kind == "function" else self.head) + self.call

    @property
    def name(self) -> str:
        return self.given_name or self.head.rpartition(":")[2] + self.call


def parse_spec(text: str) -> Spec:
    if len(text) > _limits.SPEC_CHARACTERS:
        raise InputError(f"A model spec may have at most {_limits.SPEC_CHARACTERS:,} characters.")
    problem = InputError(f"Cannot read the model {examples([text])}. {_EXAMPLE}")
    # A name may hold anything, `=` too, so each place where the spec could start is tried.
    starts = [0, *(found.end() for found in re.finditer("=", text))][:20]
    for start in starts:
        name, shape = text[:start][:-1].strip(), _SHAPE.fullmatch(text, start)
        if not shape or name.count("(") != name.count(")"):
            continue
        try:
            arguments = _arguments(shape["call"] or "()")
        except InputError as error:
            problem = InputError(f"Cannot read the model {examples([text])}: {error}")
            continue
        return Spec(name or None, _known(shape["head"]), shape["call"] or "", arguments)
    raise problem


def check_name(name: str) -> None:
    """A model must be found again by its name."""
    if name in BASELINES:
        raise InputError(f"The name {name!r} belongs to a baseline. Choose another.")
    if not name.strip() or name.startswith("tag:"):
        raise InputError(f"A model's name cannot be blank or begin with tag:, so not {name!r}.")


def _known(head: str) -> str:
    if is_function_spec(head) or _CLASS.fullmatch(head):
        return head
    preset = head.lower().replace("_", "-")
    if preset in (*PRESETS, *BASELINES, NO_MODEL):
        return preset
    if head.endswith(".py"):
        raise InputError(f"Name the function that builds the model, as in {head}:build.")
    if "." in head and ":" not in head:
        module, _, name = head.rpartition(".")
        raise InputError(f"There is no model {head!r}. Did you mean '{module}:{name}'?")
    raise InputError(f"There is no model {head!r}. {suggest(head, PRESETS)}")


def _arguments(call: str) -> dict[str, Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse("model" + call, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError("the arguments are not written as name=value, name=value.") from None
    if not (isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name)):
        raise InputError("there is more than one list of arguments.")
    level: list[ast.AST] = [tree]
    for _ in range(_limits.SPEC_NESTING + 3):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise InputError(f"its arguments may nest at most {_limits.SPEC_NESTING} deep.")
    names = [keyword.arg for keyword in tree.keywords]
    if tree.args or None in names or len(set(names)) < len(names):
        raise InputError("every argument needs a name of its own, as in C=10.")
    return {str(keyword.arg): _value(keyword.value) for keyword in tree.keywords}


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "tune" and not node.keywords:
        return tune(*map(_literal, node.args))
    return _literal(node)


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError):
        hint = f" Text needs quotes: '{node.id}'." if isinstance(node, ast.Name) else ""
        raise InputError(
            f"a value must be a number, quoted text, a list or the like.{hint}"
        ) from None
