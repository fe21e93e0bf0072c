"""Parse `[NAME=]SPEC`. Arguments are Python literals: parsed, and never evaluated."""

import ast
import numbers
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

from evaltrack import _limits
from evaltrack._errors import InputError, examples, suggest
from evaltrack._secrets import MASK, SHORTEST, secrets_in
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
DEFAULTS = "default"  # the presets that a study without models would get
EMBEDDING = "embedding"
# Those of scipy.stats that a spec may name. In Python any will do.
DISTRIBUTIONS = ("uniform", "loguniform", "randint", "norm", "lognorm", "expon", "gamma", "beta")

_SHAPE = re.compile(r"\s*(?P<head>[^=]+?\.py:\w+|[\w.:-]+)\s*(?P<call>\(.*\))?\s*", re.DOTALL)
_CLASS = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*")
_EXAMPLE = "Write it like tree, logistic(C=10), sklearn.svm:SVC or models.py:build."


class tune:
    """Values to choose among, for any parameter of an estimator or a pipeline.

    Each fold chooses by inner folds of its own training rows.

    Parameters
    ----------
    *values
        The candidates. A `between` may stand among them.

    Returns
    -------
    tune
        A marker, to be given to the estimator in place of one value.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> DecisionTreeClassifier(max_depth=evaltrack.tune(2, 4, 8))
    DecisionTreeClassifier(max_depth=tune(2, 4, 8))
    """

    def __init__(self, *values: Any) -> None:
        if not values:
            raise InputError("tune() needs values to choose among, as in tune(2, 4, 8).")
        self._values = values

    def __repr__(self) -> str:
        return f"tune({', '.join(map(repr, self._values))})"


class between:
    """A range to choose from, wherever `tune` can stand.

    Parameters
    ----------
    low, high
        Its ends, which both belong to it. Two ints give ints.
    log
        Give each factor of ten as many candidates as any other.

    Returns
    -------
    between
        A marker, to be given to the estimator in place of one value.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> SVC(C=evaltrack.between(0.01, 100, log=True))
    SVC(C=between(0.01, 100, log=True))
    """

    def __init__(self, low: float, high: float, *, log: bool = False) -> None:
        self._low, self._high, self._log = _end(low), _end(high), log
        if not isinstance(log, bool):
            raise InputError(f"In {self!r}, log must be True or False, not {log!r}.")
        if not self._low < self._high:
            raise InputError(f"{self!r} needs its lower end first, and then a higher one.")
        if log and self._low <= 0:
            raise InputError(f"{self!r} needs ends above 0, since 0 has no logarithm.")

    def __repr__(self) -> str:
        return f"between({self._low!r}, {self._high!r}{', log=True' * bool(self._log)})"


def _end(given: Any) -> float:
    is_number = isinstance(given, numbers.Real) and not isinstance(given, bool)
    if not (is_number and abs(given) < 1e300):
        raise InputError(f"The ends of between() are finite numbers, not {examples([given])}.")
    return int(given) if isinstance(given, numbers.Integral) else float(given)


@dataclass(frozen=True)
class NamedDistribution:
    """One of SciPy's, as a spec names it. Reading a spec does not import SciPy."""

    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


@dataclass(frozen=True)
class Spec:
    """A model as `[NAME=]SPEC` gives it."""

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


def with_arguments(spec: Spec, arguments: dict[str, str]) -> str:
    """The spec with these arguments first, and its others as they were typed."""
    call = _parsed(spec.call or "()")
    assert isinstance(call, ast.Call)
    others = [ast.unparse(keyword) for keyword in call.keywords if keyword.arg not in arguments]
    return f"{spec.head}({', '.join([*(f'{k}={v!r}' for k, v in arguments.items()), *others])})"


def secrets_of(spec: Spec, harmless: Collection[str] = ()) -> dict[str, str]:
    """The secrets among its arguments, each with its name."""
    values = {k: v._values if isinstance(v, tune) else v for k, v in spec.arguments.items()}
    return secrets_in(values, "argument", harmless)


def masked(spec: Spec, secrets: Collection[str]) -> Spec:
    """The spec as names and records show it. Its arguments stay whole, to build the model."""
    call = _parsed(spec.call or "()")
    has_secrets = False
    for node in ast.walk(call):
        if isinstance(node, ast.Constant) and isinstance(value := node.value, str | bytes | int):
            text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
            if any(each == text or (len(each) >= SHORTEST and each in text) for each in secrets):
                node.value, has_secrets = MASK, True
    return replace(spec, call=ast.unparse(call).removeprefix("model")) if has_secrets else spec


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
    if preset in (*PRESETS, EMBEDDING, *BASELINES, NO_MODEL, DEFAULTS):
        return preset
    if head.endswith(".py"):
        raise InputError(f"Name the function that builds the model, as in {head}:build.")
    if "." in head and ":" not in head:
        module, _, name = head.rpartition(".")
        raise InputError(f"There is no model {head!r}. Did you mean '{module}:{name}'?")
    raise InputError(
        f"There is no model {head!r}. {suggest(head, [*PRESETS, EMBEDDING, DEFAULTS])}"
    )


def _parsed(call: str) -> ast.expr:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a backslash in a regular expression
        return ast.parse("model" + call, mode="eval").body


def _arguments(call: str) -> dict[str, Any]:
    try:
        tree = _parsed(call)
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
        return tune(*map(_range_or_literal, node.args))
    return _range_or_literal(node)


def _range_or_literal(node: ast.expr) -> Any:
    if not isinstance(node, ast.Call):
        return _literal(node)
    name = ast.unparse(node.func).removeprefix("scipy.").removeprefix("stats.")
    if name not in ("between", *DISTRIBUTIONS):
        return _literal(node)
    arguments = tuple(map(_literal, node.args))
    keywords = {str(keyword.arg): _literal(keyword.value) for keyword in node.keywords}
    if name != "between":
        return NamedDistribution(name, arguments, keywords)
    try:
        return between(*arguments, **keywords)
    except TypeError:
        raise InputError("write a range as between(2, 12) or between(0.1, 10, log=True).") from None


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError):
        hint = f" Text needs quotes: '{node.id}'." if isinstance(node, ast.Name) else ""
        if isinstance(node, ast.Call):
            hint = f" To search, use tune, between, {', '.join(DISTRIBUTIONS)}."
        raise InputError(
            f"a value must be a number, quoted text, a list or the like.{hint}"
        ) from None
