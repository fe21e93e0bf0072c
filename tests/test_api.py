"""The public names: their types, their docstrings, and the words of their errors."""

import doctest
import inspect
import subprocess
import sys

import pytest
from support import ROOT

import evaltrack
from evaltrack import _api
from evaltrack._commands.keywords import in_keywords
from evaltrack._commands.run import Run

FUNCTIONS = [name for name in [*evaltrack.__all__] if inspect.isfunction(getattr(evaltrack, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_each_parameter_its_result_and_an_example(name):
    function = getattr(evaltrack, name)
    text = inspect.getdoc(function)
    assert all(f"\n{part}\n---" in text for part in ("Parameters", "Returns", "Examples"))
    lines = [line for line in text.splitlines() if not line.startswith(" ")]
    described = {word.strip("*,") for line in lines for word in line.split()}
    assert set(inspect.signature(function).parameters) <= described


@pytest.mark.slow
def test_the_examples_run_in_the_order_of_the_file(client):
    own = [name for name in vars(_api) if name in evaltrack.__all__]
    own.sort(key=lambda name: getattr(evaltrack, name).__module__ != _api.__name__)
    text = "\n\n".join(inspect.getdoc(getattr(evaltrack, name)) for name in own)
    examples = doctest.DocTestParser().get_doctest(text, {"evaltrack": evaltrack}, "api", None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert not failed and tried >= len(FUNCTIONS)


@pytest.mark.slow
def test_mypy_knows_the_options(tmp_path):
    calls = {
        "evaltrack.run('svm', data='a.csv', folds=3, metric='f1', sealed=True).leaderboard": "",
        "evaltrack.compare('a', 'b', by=['region'], alpha=0.01)": "",
        "evaltrack.run('svm', fodls=3)": 'did you mean "folds"',
        "evaltrack.run('svm', sealed='yes')": "incompatible type",
        "evaltrack.gate('a', agaisnt='b')": "Unexpected keyword",
        "evaltrack.register('a', name='b') + 1": "Unsupported operand",
    }
    script = tmp_path / "script.py"
    script.write_text("\n".join(["import evaltrack", *calls]))
    ours_only = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    command = [sys.executable, "-m", "mypy", *ours_only, f"--cache-dir={tmp_path}", str(script)]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    for number, expected in enumerate(calls.values(), 2):
        errors = [line for line in found.splitlines() if f"script.py:{number}: error" in line]
        assert expected in errors[0] if expected else not errors


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Leave out --held-out and --no-stratify.", "Leave out `held_out` and `no_stratify=True`."),
        ("Give --blank skip, or --drop.", "Give `blank='skip'`, or `drop`."),
        ("It needs --folds 2 --repeats 5.", "It needs `folds=2, repeats=5`."),
        ("--gap is a span of time", "`gap` is a span of time"),
        ("There is no column '--folds'.", "There is no column '--folds'."),
        ("pip needs --upgrade.", "pip needs --upgrade."),
    ],
)
def test_flags_become_keywords_and_other_text_stays(message, expected):
    assert in_keywords(message, Run) == expected


def test_an_error_names_the_keyword():
    with pytest.raises(evaltrack.InputError, match="`repeats` repeats folds, and `folds=0` has"):
        evaltrack.run(data="sklearn:wine", folds=0, repeats=2)
