import sys

import pytest
from support import cli, process, runs

import evaltrack
from evaltrack._commands.run import Run
from evaltrack._secrets import redact

IRIS = ("run", "sklearn:iris")


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (("rnu",), "Did you mean 'run'"),
        (("run",), "DATA"),
        ((*IRIS, "--fold", 3), "Did you mean '--folds'"),
        ((*IRIS, "--folds", 1), "2 or more"),
        ((*IRIS, "--held-out", 1.5), "share"),
        ((*IRIS, "--model", "forest"), "random-forest"),
        ((*IRIS, "--metric", "acuracy"), "Did you mean 'accuracy'"),
        ((*IRIS, "--folds", "loo", "--repeats", 2), "no randomness"),
        ((*IRIS, "--folds", 0, "--held-out", 0), "nothing would be tested"),
        ((*IRIS, "--validation", 0.2, "--folds", 5), "place of the folds"),
        ((*IRIS, "--decide", "min-cost"), "--costs"),
        ((*IRIS, "--tag", "a'b=c"), "letters"),
        ((*IRIS, "--report", "nowhere/report.html"), "cannot be written"),
        ((*IRIS, "--tracking-uri", "./mlruns"), "sqlite:///"),
        (("run", "absent.csv", "--target", "y"), "absent.csv"),
        (("compare",), "no runs here"),
        (("gate", "a"), "--against"),
        (("predict", "a", "b.csv"), "--output"),
        (("splits", "a", "--output", "splits.xlsx"), "end in .csv"),
        (("import", "a.csv", "--like", "a", "--name", " "), "blank"),
        ((*IRIS, "--report", "data.csv"), "end in .html"),
        ((*IRIS, "--held-out", 1), "from 2 up"),
        (("ui",), "no runs here"),
    ],
    ids=str,
)
def test_one_clear_line_and_no_trace_on_disk(tmp_path, monkeypatch, arguments, fix):
    monkeypatch.chdir(tmp_path)
    done = cli(*arguments)
    assert (done.status, done.out) == (2, "")
    assert fix in done.err and done.err.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"target": "taget"}, "Did you mean 'target'"),
        ({"folds": 500}, "`folds=142` or fewer"),
        ({"held_out": 178}, "too few to train on"),
        ({"metric": "rmse"}, "is for regression"),
        ({"metric": "f1"}, "f1_macro"),
        ({"metric": "cost"}, "`costs`"),
        ({"positive": "merlot"}, "not a class"),
        ({"bootstrap": 10, "held_out": 0}, "there is none"),
        ({"sealed": True, "folds": 0}, "cannot be `sealed=True`"),
        ({"final": "ensemble", "folds": 0}, "two folds"),
        ({"bootstrap": 10**9}, "`max_fits`"),
        ({"max_fits": 5}, "limit is 5"),
        (
            {"target": "proline", "task": "regression", "active_learning": True, "curve_points": 3},
            "margin",
        ),
        ({"fold": 3}, "Did you mean 'folds'"),
    ],
    ids=str,
)
def test_nothing_is_logged(client, study, options, fix):
    with pytest.raises(evaltrack.InputError, match=fix):
        study(["tree", "knn"], **options)
    assert not runs(client) and len(client.search_experiments()) == 1


def test_a_deleted_experiment(client, study):
    client.delete_experiment(client.create_experiment("wine"))
    with pytest.raises(evaltrack.InputError, match="experiments restore"):
        study("tree")


def test_help_and_option_errors_import_nothing_heavy():
    script = (
        "import sys, contextlib\n"
        "from evaltrack._cli.main import execute\n"
        "with contextlib.suppress(SystemExit): execute(['run', '--help'])\n"
        "execute(['run', 'x.csv', '--metric', 'nope']); execute(['compare', '--alpha', '2'])\n"
        "print({'mlflow', 'numpy', 'pandas', 'sklearn', 'joblib'} & set(sys.modules))"
    )
    done = process(sys.executable, "-c", script)
    assert done.out.endswith("set()\n")
    assert "Splits:" in done.out and "examples:" in done.out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_from_any_editor(tmp_path, encoding):
    text = (
        "data = 'in\\café.csv'\r\nheld-out = 0.3\r\nfolds = 5\r\n[model]\r\nown = 'm.py:f(a=1)'\r\n"
    )
    (tmp_path / "study.toml").write_bytes(text.encode(encoding))
    options = Run.of({"validation": "0.1", "seed": "4"}, data=str(tmp_path))
    assert options.data == str(tmp_path / "in" / "café.csv")
    assert (options.held_out, options.folds, options.validation, options.seed) == (
        0.3,
        None,
        0.1,
        4,
    )
    assert options.model == (f"own={tmp_path / 'm.py'}:f(a=1)",)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("data = 'a.csv'\nmodels = ['tree']", "Did you mean 'model'"),
        ("target = 'y'", "must name its data"),
        ('data = "C:\\Users\\a.csv"', "single ones"),
        ("data = 'a.csv'\nfolds = [1]", "--folds cannot be"),
    ],
)
def test_a_bad_study_file(tmp_path, text, fix):
    (tmp_path / "s.toml").write_text(text)
    done = cli("run", tmp_path / "s.toml")
    assert done.status == 2 and fix in done.err


@pytest.mark.parametrize(
    "uri",
    [
        "postgresql://me:hunter2@localhost/db",
        "postgresql://me:hun/ter@2@localhost/db",
        "https://hunter2@localhost",
        "mssql+pyodbc://localhost/db?uid=me&PWD=hunter2",
    ],
)
def test_secrets_are_hidden(uri):
    shown = redact(f"Cannot reach {uri} now")
    assert "hun" not in shown and "ter" not in shown and "localhost" in shown
