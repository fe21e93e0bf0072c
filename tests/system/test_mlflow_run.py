import shutil
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from sklearn.datasets import load_iris
from support import QUICK, ROOT, artifact, free_port, process, runs, wait_until

import evaltrack

MLFLOW_RUN = (sys.executable, "-m", "mlflow", "run")


def launch(project, *parameters, flags=("--env-manager", "local"), **settings):
    return process(*MLFLOW_RUN, project, *flags, *(f"-P{each}" for each in parameters), **settings)


def model_names(client):
    return {run.info.run_name for run in runs(client, "model")}


def assert_tidy(client):
    assert all("evaltrack.kind" in run.data.tags for run in runs(client))
    assert {run.info.status for run in runs(client)} == {"FINISHED"}
    assert len(runs(client, "study")) == 1


@pytest.fixture
def git_url(tmp_path_factory):
    """The working tree as a repository on a real git server: MLflow never clones a local path."""
    folder = tmp_path_factory.mktemp("git")
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "mlruns", "mlflow.db", "tests")
    shutil.copytree(ROOT, folder / "project.git", ignore=unwanted)
    git = [
        "git",
        "-C",
        folder / "project.git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@invalid",
    ]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Project"]):
        subprocess.run([*git, *words], check=True)
    port = free_port()
    daemon = [subprocess.getoutput("git --exec-path") + "/git-daemon", "--export-all"]
    server = subprocess.Popen(
        [*daemon, "--listen=127.0.0.1", f"--port={port}", f"--base-path={folder}"]
    )

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listening)
    yield f"git://127.0.0.1:{port}/project.git"
    server.kill()
    server.wait()


def test_the_flagship_from_a_git_url_in_a_fresh_environment(client, git_url, tmp_path):
    pytest.importorskip("uv")
    environments = {"MLFLOW_ENV_ROOT": str(tmp_path / "environments")}
    done = launch(git_url, flags=("--env-manager", "uv"), env=environments)
    assert done.status == 0, done.err
    assert_tidy(client)
    assert "1,000 rows" in done.out and len(runs(client, "fold")) == 15


def test_a_users_own_file_with_options_and_then_compare(client):
    table = load_iris(as_frame=True).frame.rename(columns={"target": "O'Brien's $x; 50%_&"})
    table.to_csv("my data.csv", index=False)
    settings = {
        "flags": ("--env-manager", "local"),
        "env": {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"},
    }
    done = launch(
        ROOT,
        *("data=my data.csv", "target=O'Brien's $x; 50%_&", "folds=2", "held-out=0.3"),
        *("curve_points=0", "sealed=true", "no_stratify=false", "save=none"),
        """model=["[red]=tree", "logistic(C=10)"]""",
        **settings,
    )
    assert done.status == 0, done.err
    assert_tidy(client)
    assert model_names(client) == {"[red]", "logistic(C=10)", "chance", "frequency"}
    assert "held_out/error_rate" not in runs(client, "model")[0].data.metrics
    settings["flags"] += ("-e", "compare")
    assert launch(ROOT, "metric=mcc", """runs=["[red]", "chance"]""", **settings).status == 0
    assert_tidy(client)
    (comparison,) = runs(client, "comparison")
    assert '"metric": "mcc"' in artifact(client, comparison.info.run_id, "comparison.json")


def test_models_are_scored_on_new_rows(client):
    table = load_iris(as_frame=True).frame
    table[1::2].to_csv("next month.csv", index=False)
    evaltrack.run(["tree", "knn"], table[::2], target="target", **QUICK | {"save": "all"})
    flags, env = (
        ("--env-manager", "local", "-e", "score"),
        {"MLFLOW_TRACKING_URI": client.tracking_uri},
    )
    done = launch(ROOT, "data=next month.csv", 'models=["tree", "knn"]', flags=flags, env=env)
    assert done.status == 0 and "75 rows" in done.out, done.err
    assert sum("evaltrack.scored" in run.data.tags for run in runs(client)) == 2


def test_the_prompts_are_evaluated_compared_and_gated_on_a_real_server(client, server):
    env = {"MLFLOW_TRACKING_URI": server.uri}
    script = ROOT / "projects" / "prompts" / "evaluate.py"
    assert process(sys.executable, script, "--questions", 30, env=env).status == 0
    found = evaltrack.compare(tracking_uri=server.uri, by="length")
    kept = dict(zip(found.leaderboard["model"], found.leaderboard["could_be_best"], strict=True))
    assert kept["step-by-step"] and not kept["terse"]
    gate = {"against": "terse", "guard": "concise", "tracking_uri": server.uri}
    assert not evaltrack.gate("friendly", **gate, margin=1)
    flags = ("--env-manager", "local", "-e", "gate", "--experiment-name", "prompts")
    done = launch(ROOT, "run=step-by-step", "against=terse", "guard=concise", flags=flags, env=env)
    assert done.status == 0 and "The gate passed" in done.out, done.err


def test_a_secret_among_the_parameters_is_refused_and_pointed_out(client):
    done = launch(ROOT, "source=sklearn:iris", "model=own:Hosted(api_key='hush')")
    assert done.status and "Change that secret" in done.err and not runs(client, "model")


def test_bad_input_leaves_only_the_launchers_run(client):
    done = launch(ROOT, "source=sklearn:iris", "costs=costs.csv")
    assert done.status != 0 and "absolute path" in done.err
    assert [run.info.status for run in runs(client)] == ["FAILED"]


@pytest.mark.parametrize(
    ("example", "evidence"),
    [
        ("bootstrap", "by_replicate/error_rate"),
        ("costs", "cv/cost"),
        ("tuning", "tuning/rmse"),
        ("small-sample", "cv/roc_auc"),
    ],
)
def test_each_example_from_its_own_folder(client, example, evidence):
    done = launch(ROOT / "projects" / example, "save=none")
    assert done.status == 0, done.err
    assert_tidy(client)
    best = client.get_run(runs(client, "study")[0].data.tags["evaltrack.best"])
    assert evidence in best.data.metrics


def test_the_coding_example_from_its_own_folder(client):
    folder, sheet = ROOT / "projects" / "coding", Path("majority.csv").absolute()
    assert "as well as they agree" in launch(folder, f"output={sheet}").out
    flags = ("--env-manager", "local", "-e", "estimate")
    assert "outlet=tabloid" in launch(folder, f"data={sheet}", flags=flags).out


def test_the_projects_environment_matches_the_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    environment = yaml.safe_load((ROOT / "python_env.yaml").read_text())
    wanted = project["dependencies"] + project["optional-dependencies"]["examples"]
    assert environment["dependencies"] == wanted


def test_an_installed_wheel_runs_the_main_job(client, git_url, tmp_path):
    """Built from the git URL, and put ahead of any other evaltrack on the path."""
    target = tmp_path / "site-packages"
    install = (sys.executable, "-m", "pip", "install", "--no-deps", "--target", target)
    assert process(*install, f"git+{git_url}").status == 0
    settings = {"env": {"PYTHONPATH": str(target)}}
    where = process(sys.executable, "-c", "import evaltrack; print(evaltrack.__file__)", **settings)
    assert where.out.startswith(str(target))
    done = process(
        target / "bin" / "evaltrack",
        "run",
        "sklearn:iris",
        "--model",
        "tree",
        "--folds",
        2,
        **settings,
    )
    assert done.status == 0, done.err
    assert "<html" in artifact(client, runs(client, "study")[0].info.run_id, "report.html")
