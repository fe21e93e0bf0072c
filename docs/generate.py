"""Write the manual's reference pages, and the types that follow from the declared options."""

import dataclasses
import json
import typing
from pathlib import Path
from types import ModuleType

import evaltrack
from evaltrack._cli.parser import usage
from evaltrack._commands.table import COMMANDS
from evaltrack._options import groups, reading, study, values
from evaltrack._options.declare import declarations, flag
from evaltrack._warnings import Caution

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference"
WRITTEN = "<!-- docs/generate.py writes this page. The site has a docstring for each `:::`. -->"
SHARED = [
    study.SplitOptions,
    reading.ReadOptions,
    groups.ScoringOptions,
    groups.VerdictOptions,
    groups.TrackerOptions,
    groups.WorkOptions,
]
ARRAYS = ("id", "group", "time", "weight", "baseline_by", "train_only")
# Python may give these as something else than what they become.
BY_METAVAR = {
    "RUN": "str | Result",
    "CLASSES": "str | float",
    "MODEL": "str | Result",
    "COL": "str | int",
    "LABEL": "str | float",
    "VALUE": "str | float",
    "URI": "str | PathLike[str]",
    "FILE": "str | PathLike[str]",
    "[NAME=]SPEC": "Any",
}
BY_CONVERTER = {
    values.key_value: "Mapping[str, object] | str",
    values.share_or_count: "float | str",
    values.ratio: "float | str",
    values.gap: "str | float | timedelta",
}
# Each page of methods: its title, and for each heading the module whose docstring stands there.
METHODS = {
    ("tests", "Tests and intervals"): {
        "The rows test": "stats/_rows.py",
        "Other metrics and designs": "_comparison/significance/rows.py",
        "The textbook tests": "_comparison/significance/classic.py",
        "Verdicts": "_comparison/verdict.py",
        "The models that could be best": "_comparison/best.py",
        "One model's interval": "_comparison/intervals.py",
        "The bootstraps": "_metrics/bootstrap.py",
        "Several data sets": "_comparison/datasets.py",
        "Seeds": "_comparison/seeds.py",
        "Scores by segment": "_comparison/segments.py",
        "When a segment is named": "_comparison/weakness.py",
        "Gates": "_stored/gate.py",
    },
    ("studies", "Splits, models and metrics"): {
        "Splits": "_splits/make.py",
        "A gap in time": "_splits/clock.py",
        "Looks at a held-out set": "_tracking/looks.py",
        "Presets": "_models/presets.py",
        "Your own models": "_models/model.py",
        "Baselines": "_models/baselines.py",
        "Embeddings": "_models/embedding/__init__.py",
        "Grids and ranges": "_models/ranges.py",
        "Racing": "_runners/racing.py",
        "Thresholds and calibration": "_metrics/decisions.py",
        "Your own metric": "_metrics/supplied.py",
        "How folds combine": "_metrics/folds.py",
        "Learning curves and the forecast": "_metrics/curves.py",
        "Overfitting": "_comparison/warnings.py",
        "What causes a refit": "_runners/recipes.py",
        "The check before a refit": "_runners/replay.py",
        "Worse than promised": "_comparison/promise.py",
    },
    ("reports", "Reports and figures"): {
        "What each model costs": "_analyses/best.py",
        "Utility plots": "_display/replicates.py",
        "Scores by class": "_analyses/details.py",
        "The wrong rows": "_analyses/mistakes.py",
        "Figures": "_figures/__init__.py",
        "The files of a run": "_publishing/layout.py",
    },
    ("reading", "Reading and checking rows"): {
        "Files": "_data/files.py",
        "Kinds of column": "_data/columns.py",
        "The target": "_data/target.py",
        "Checks": "_data/checks.py",
        "Segments of a column": "_data/segments.py",
        "The data's fingerprint": "_data/fingerprints.py",
        "What a saved model refuses": "_data/profile.py",
        "Drift": "_data/drift.py",
        "Which row is which": "_data/same_rows.py",
    },
    ("other-runs", "Other tools' results"): {
        "GenAI evaluations": "_external/items/genai.py",
        "Scores of items": "_external/items/scores.py",
        "Missing scores": "_external/items/missing.py",
        "A checked judge": "_external/items/checked.py",
        "Answers beside the true labels": "_external/answers.py",
        "Logged predictions": "_external/logged/alignment.py",
        "Which runs are one model": "_external/members.py",
        "Imports": "_external/imports.py",
        "Tables of scores": "_external/score_tables.py",
        "Runs that have only scores": "_external/foreign_runs.py",
        "Models that evaltrack did not make": "_models/foreign.py",
    },
    ("coding", "Coding a corpus"): {
        "Agreement": "_agreement/alpha.py",
        "A model among the coders": "_agreement/systems.py",
        "The majority": "_agreement/majority.py",
        "Class shares": "_corpus/estimators.py",
        "Shares by a column": "_corpus/shares.py",
        "The cut": "_corpus/handover.py",
        "A corrected regression": "_corpus/regression.py",
        "A checked sample": "_corpus/randomness.py",
        "The accuracy of a machine's codes": "_corpus/checked_column.py",
        "Doubtful labels": "_comparison/doubts.py",
        "Coding in rounds": "_history/__init__.py",
        "After a review": "_history/revisions.py",
    },
    ("formats", "Stored formats and JSON"): {
        "Runs": "_record/record.py",
        "A model's files": "_record/formats.py",
        "Logged predictions": "_external/logged/arrays.py",
        "Row keys": "_data/row_keys.py",
        "Handouts": "_history/handout.py",
        "Secrets": "_models/credentials.py",
        "Older runs and models": "_record/legacy.py",
        "The JSON of a comparison": "_comparison/document.py",
        "The sheet of predict": "_predicting/sheet.py",
    },
}


def options_page() -> str:
    lines = [
        "# Options",
        "",
        "To see one command's options with examples:",
        "",
        "```text",
        "python -m evaltrack run --help",
        "```",
        "",
        "An option is a flag, a key in a study file, a keyword argument (with `_` for `-`) and a",
        "`-P` parameter of `mlflow run`. Those marked … can be repeated. Every command also takes",
        "`--json`. `docs/generate.py` writes this page.",
    ]
    for name, command in COMMANDS.items():
        lines += ["", f"## `{usage(name)}`", "", command.__doc__, ""]
        lines += ["| Option | Meaning |", "|---|---|"]
        for option, each in declarations(command).items():
            shown = f"{flag(option)} {each.metavar}".strip()
            lines.append(f"| `{shown}`{' …' * each.repeatable} | {each.help} |")
    return "\n".join(lines) + "\n"


def warnings_page() -> str:
    lines = [
        "# Warnings",
        "",
        "Look up a warning by its code. A comparison's summary shows three at most. The report",
        "has them all, and so has `warnings` in the [JSON](cli.md#json):",
        "",
        "```text",
        "evaltrack compare --json",
        "```",
        "",
        "| Code | Meaning |",
        "|---|---|",
        *(
            f"| [`{each.code}`]({each.link}) | {each.text} |"
            for each in sorted(Caution, key=lambda each: each.code)
        ),
        "",
        "Warnings about a model's data and fits are kept in its record, so `compare` repeats them,",
        "though without the cells that they quoted. `docs/generate.py` writes this page.",
    ]
    return "\n".join(lines) + "\n"


def _docstring(name: str, **options: object) -> str:
    """What mkdocstrings replaces with the docstring of `name`."""
    listed = "".join(f"\n      {key}: {json.dumps(value)}" for key, value in options.items())
    return f"::: {name}" + f"\n    options:{listed}" * bool(options)


def _reference_page(title: str, opening: str, parts: list[str]) -> str:
    return "\n\n".join([f"# {title}", WRITTEN, opening, *parts]) + "\n"


def _source(file: str) -> str:
    return f"[`evaltrack/{file}`](../../evaltrack/{file})"


def methods_page(title: str, sections: dict[str, str]) -> str:
    parts = []
    for heading, file in sections.items():
        module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        parts += [f"## {heading}", _docstring(f"evaltrack.{module}"), f"Source: {_source(file)}"]
    return _reference_page(title, "Each section is the docstring of the file that it names.", parts)


def api_page(module: ModuleType, title: str, opening: str) -> str:
    shown = {"show_root_heading": True, "members": None, "docstring_style": "numpy"}
    names = sorted(module.__all__, key=lambda name: (name[0].isupper(), name))
    parts = [  # of the classes, users construct only those in lower case, such as `tune`
        _docstring(f"{module.__name__}.{name}", **shown, merge_init_into_class=name.islower())
        for name in names
    ]
    return _reference_page(title, opening, parts)


def _accepted(owner: type, name: str) -> str:
    """The type that a Python caller may give."""
    each = declarations(owner)[name]
    hint = next(field.type for field in dataclasses.fields(owner) if field.name == name)
    own = next((part.__name__ for part in typing.get_args(hint) if part is not ...), None)
    kind = BY_CONVERTER.get(each.convert) or BY_METAVAR.get(each.metavar) or own or hint.__name__
    if hint is typing.Any or kind == "Any":
        return "Any"
    if choices := getattr(each.convert, "choices", None):
        kind = f"Literal[{', '.join(map(repr, choices))}]".replace("'", '"')
    if each.repeatable:
        kind += f" | Iterable[{kind.removeprefix('Mapping[str, object] | ')}]"
    return f"{kind} | None"


def _typed_dict(name: str, bases: list[str], types: dict[str, str]) -> str:
    body = "".join(f"    {key}: {kind}\n" for key, kind in types.items()) or "    pass\n"
    return f"class {name}({', '.join(bases or ['TypedDict'])}, total=False):\n{body}"


def keywords_module() -> str:
    classes = [_typed_dict("Arrays", [], dict.fromkeys(ARRAYS, "Any"))]
    for owner in [*SHARED, *(each for word, each in COMMANDS.items() if word != "ui")]:
        bases = [each for each in SHARED if each is not owner and issubclass(owner, each)]
        inherited = {name for base in bases for name in declarations(base)}
        own = {n: _accepted(owner, n) for n in declarations(owner) if n not in inherited}
        names = [each.__name__.removesuffix("Options") for each in (owner, *bases)]
        arrays = ["Arrays"] * issubclass(owner, groups.SourceOptions)
        classes.append(_typed_dict(names[0], names[1:] + arrays, own))
    head = (
        '"""The types of the public functions\' options. docs/generate.py writes this file."""\n\n'
        "from collections.abc import Iterable, Mapping\n"
        "from datetime import timedelta\n"
        "from os import PathLike\n"
        "from typing import Any, Literal, TypedDict\n\n"
        "from evaltrack._result import Result\n"
    )
    return "\n\n".join([head, *classes])


def files() -> dict[Path, str]:
    return {
        ROOT / "docs" / "options.md": options_page(),
        ROOT / "docs" / "warnings.md": warnings_page(),
        ROOT / "evaltrack" / "_keywords.py": keywords_module(),
        REFERENCE / "python.md": api_page(
            evaltrack,
            "Python API",
            "These names and [`evaltrack.stats`](stats.md) are the whole public interface.\n"
            "A function's `**options` are [those of its command](../options.md).\n"
            f"The functions are in {_source('_api.py')}, and `help()` shows the same text.",
        ),
        REFERENCE / "stats.md": api_page(
            evaltrack.stats,
            "evaltrack.stats",
            "The tests that give evaltrack's verdicts, for plain arrays. Each is two-sided.\n"
            f"They are in {_source('stats')}, and `help()` shows the same text.",
        ),
        **{
            REFERENCE / f"{name}.md": methods_page(title, sections)
            for (name, title), sections in METHODS.items()
        },
    }


if __name__ == "__main__":
    for file, text in files().items():
        file.write_text(text, encoding="utf-8")
