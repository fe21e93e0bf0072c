"""The command line, derived from the declared options."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from evaltrack._errors import InputError, suggest
from evaltrack._options import commands, production
from evaltrack._options.declare import declarations, flag
from evaltrack._options.predict import CORPUS, PredictOptions
from evaltrack._options.review import ReviewOptions
from evaltrack._options.score import ScoreOptions
from evaltrack._version import __version__

_MANY = {"RUNS": "[RUN …]", "MODELS": "MODEL [MODEL …]"}
_RUN = "a run id or a prefix of one, a model's name, tag:KEY=VALUE, or models:/NAME@ALIAS"
_GROUP_ORDER = (
    production.REGISTRY,
    "Data",
    commands.MODELS,
    commands.CHOICE,
    commands.PREDICTIONS,
    commands.SPLITS,
    commands.SCORING,
    commands.VERDICT,
    commands.EXTRAS,
    commands.FINAL,
    CORPUS,
    commands.OUTPUT,
    commands.TRACKING,
)


@dataclass(frozen=True)
class Command:
    summary: str
    options: Any
    operands: dict[str, str]
    examples: tuple[str, ...]


COMMANDS = {
    "run": Command(
        "Run the protocol, log it to MLflow, and compare the models.",
        commands.RunOptions,
        {"DATA": "a table file, sklearn:NAME, file.py:function, or a study file or folder"},
        (
            "run reviews.csv --target label",
            "run sklearn:wine --model logistic --model 'tree(max_depth=tune(2, 4, 8))'",
            "run visits.xlsx --target outcome --group patient --metric f1 --sealed",
        ),
    ),
    "compare": Command(
        "Pull runs back out of MLflow and compare them.",
        commands.CompareOptions,
        {"RUNS": f"each {_RUN} (default: all on the splits of your newest study)"},
        (
            "compare --metric f1_macro",
            "compare logistic boosting --report report.html",
            "compare --predictions answers.xlsx --target label --drop text",
            "compare --scores folds.csv --test-ratio 1/9",
        ),
    ),
    "finalize": Command(
        "Refit a sealed run, and score the held-out set.",
        commands.FinalizeOptions,
        {"RUN": _RUN},
        ("finalize boosting",),
    ),
    "predict": Command(
        "Label new rows with a run's saved model.",
        PredictOptions,
        {"RUN": _RUN, "DATA": "the rows to label"},
        (
            "predict linear-svm all-documents.xlsx --output labelled.xlsx",
            "predict linear-svm all-documents.xlsx --shares --by year --report shares.html",
            "predict linear-svm all-documents.xlsx --min-accuracy 0.9 --output labelled.xlsx",
            "predict linear-svm all-documents.xlsx --next 200 --output to-code.xlsx",
        ),
    ),
    "review": Command(
        "List a study's rows with the most doubtful label first.",
        ReviewOptions,
        {"RUN": _RUN},
        ("review linear-svm --output review.xlsx",),
    ),
    "score": Command(
        "Score fitted models on newly labelled rows, with no training.",
        ScoreOptions,
        {
            "DATA": "the labelled rows",
            "MODELS": "each a run or any MLflow model URI, or NAME= and one of those",
        },
        ("score march.csv models:/churn@champion models:/churn@challenger --target churned",),
    ),
    "gate": Command(
        "A check for CI: exit 0 if RUN is surely better than another, 1 if not.",
        commands.GateOptions,
        {"RUN": _RUN},
        ("gate candidate --against production --margin 0.01 --summary gate.md",),
    ),
    "splits": Command(
        "Export a run's splits, for a training loop in any framework.",
        commands.ExportOptions,
        {"RUN": _RUN},
        ("splits frequency --output splits.csv",),
    ),
    "import": Command(
        "Record predictions that were made elsewhere on a run's splits.",
        commands.ImportOptions,
        {"FILE": "the exported splits, with `predicted` and optionally `score:<label>` added"},
        ("import predictions.csv --like frequency --name bert --param epochs=3",),
    ),
    "register": Command(
        "Make a run's model a version in MLflow's model registry.",
        production.RegisterOptions,
        {"RUN": _RUN},
        ("register boosting --name churn --alias champion --train-on all",),
    ),
    "list": Command(
        "List the studies, newest first.",
        production.ListOptions,
        {},
        ("list", "list --experiment churn --json"),
    ),
    "ui": Command("Open the MLflow UI on the same store.", commands.UiOptions, {}, ("ui",)),
}


@dataclass(frozen=True)
class Request:
    command: str
    operands: list[Any]
    options: dict[str, Any]
    as_json: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def _parser(name: str, description: str, examples: Sequence[str], ending: str = "") -> _Parser:
    return _Parser(
        prog=f"evaltrack {name}".strip(),
        description=description,
        epilog="examples:\n" + "".join(f"  evaltrack {line}\n" for line in examples) + ending,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )


def _overview() -> _Parser:
    listed = "".join(f"\n  {name:10}{command.summary}" for name, command in COMMANDS.items())
    parser = _parser(
        "",
        f"Is this model really better than that one?\n\ncommands:{listed}",
        [COMMANDS[name].examples[0] for name in ("run", "compare", "ui")],
        "\nexit status: 0 done, 1 a gate failed, 2 bad input, 3 a model or the tracker failed",
    )
    parser.usage = "evaltrack COMMAND [--help] …"
    parser.add_argument("--version", action="version", version=f"evaltrack {__version__}")
    return parser


def command_parser(name: str) -> argparse.ArgumentParser:
    command = COMMANDS[name]
    parser = _parser(name, command.summary, command.examples)
    operands = "".join(f" {_MANY.get(each, each)}" for each in command.operands)
    parser.usage = f"evaltrack {name}{operands} [options]"
    for operand, help in command.operands.items():
        many: dict[str, Any] = {"nargs": "*", "default": []} if operand in _MANY else {}
        parser.add_argument(operand, help=help, **many)
    declared = declarations(command.options)
    titles = dict.fromkeys([*_GROUP_ORDER, *(each.group for each in declared.values())])
    groups = {title: parser.add_argument_group(title) for title in titles}
    for option, each in declared.items():
        how: dict[str, Any] = {"action": "store_true"}
        if not each.is_switch:
            how = {"action": "append" if each.repeatable else "store", "metavar": each.metavar}
        help = each.help.replace("%", "%%") + " Repeatable." * each.repeatable
        groups[each.group].add_argument(flag(option), help=help, **how)
    groups[commands.OUTPUT].add_argument(
        "--json", action="store_true", help="Print one JSON document."
    )
    return parser


def parse(arguments: Sequence[str]) -> Request:
    if not arguments or arguments[0].startswith("-"):
        _overview().parse_args(arguments[:1] or ["--help"])
    name = arguments[0]
    if name not in COMMANDS:
        raise InputError(f"There is no command {name!r}. {suggest(name, COMMANDS)}")
    found, rest = command_parser(name).parse_known_intermixed_args(arguments[1:])
    if unknown := [word.partition("=")[0] for word in rest if word.startswith("-")]:
        flags = ["--json", *map(flag, declarations(COMMANDS[name].options))]
        raise InputError(f"`{name}` has no option {unknown[0]}. {suggest(unknown[0], flags)}")
    if rest:
        raise InputError(
            f"`{name}` did not expect {rest[0]!r}. Repeat an option for each value, and put quotes "
            "around a value with spaces."
        )
    options = vars(found)
    operands = [options.pop(operand) for operand in COMMANDS[name].operands]
    return Request(name, operands, options, options.pop("json", False))
