"""What people wrote in the UI, and the store itself, stay as they are."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import by_name, cli, runs

import evaltrack
from evaltrack._tracking import views
from evaltrack._tracking.descriptions import rewritten

NOTE = "mlflow.note.content"
ABOVE, BELOW = "Do not ship.", "See https://example.org/?token=abc\n\n    some code"


def test_finalize_and_register_keep_what_people_added(client, study):
    study("logistic", sealed=True, save="best")
    evaltrack.register("logistic", name="w")
    edited = [*runs(client, "study"), *runs(client, "model")]
    for run in edited:
        client.set_tag(run.info.run_id, NOTE, f"{ABOVE}\n{run.data.tags[NOTE]}{BELOW}")
    card = client.get_model_version("w", "1").description
    client.update_model_version("w", "1", f"{ABOVE}\n{card}\n{BELOW}")
    evaltrack.finalize("logistic", jobs=1)
    evaltrack.register("logistic", name="w")
    texts = [client.get_run(run.info.run_id).data.tags[NOTE] for run in edited]
    for text in (*texts, client.get_model_version("w", "1").description):
        assert text.startswith(ABOVE) and text.endswith(BELOW)
        assert "held-out" in text and "is sealed" not in text


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 1500)), max_size=3), st.booleans())
def test_a_line_that_a_person_typed_anywhere_outlasts_every_rewrite(edits, has_stamp):
    text, typed = rewritten(None, "old\n\n| a |\n| b |") if has_stamp else "old", []
    for number, (place, length) in enumerate(edits):
        lines = text.splitlines()
        typed.append(f"{number}" * length)
        lines.insert(place, typed[-1])
        text = rewritten("\n".join(lines), f"verdict {number}\n\n" + "details " * 400)
        assert all(each in text for each in typed) and len(text) <= 5000
        assert f"verdict {number}" in text and text.count("verdict") == 1


def test_text_inside_a_stored_experiments_list_is_kept():
    old = (
        "Ours.\n\n<!-- evaltrack rewrites from here -->\n\n"
        "**Unfold this for each leaderboard and its latest verdict.** If a reload hides the "
        "scores, choose the view again from the menu above.\n\n"
        "- [stale](#/experiments/7/runs?x). No verdict yet.\n- Ask Ana.\n\n<!-- to here -->"
    )
    view = {"mlflow.sharedViewState.k": '{"title": "fresh", "createdAt": 1}'}
    text = views.description("7", view | {NOTE: old})
    assert text.startswith("Ours.") and "Ask Ana." in text and "stale" not in text
    assert text.count("Unfold this") == 1 and views.description("7", view | {NOTE: text}) == text


@pytest.mark.parametrize(
    ("revision", "message"), [("451aebb31d03", "mlflow db upgrade"), ("later", "newer")]
)
def test_a_database_of_another_mlflow_is_refused_untouched(
    client, wine, monkeypatch, revision, message
):
    shutil.copy("mlflow.db", "team.db")
    with contextlib.closing(sqlite3.connect("team.db", isolation_level=None)) as database:
        database.execute("UPDATE alembic_version SET version_num = ?", [revision])
        database.execute("DROP TABLE webhook_events")
    before = Path("team.db").read_bytes()
    for command in (("list",), ("ui",), ("run", "wine.csv", "--target", "target")):
        done = cli(*command, "--tracking-uri", "team.db")
        assert done.status == 2 and message in done.err and "Read wine" not in done.err
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{Path('team.db').absolute()}")
    assert message in cli("list").err
    assert Path("team.db").read_bytes() == before


@pytest.mark.slow
def test_a_copied_store_keeps_its_files_and_leaves_the_originals_alone(client, study, monkeypatch):
    study("logistic", sealed=True, save="best")
    original, copy = Path("mlruns").absolute(), Path("copy")
    before = {file: file.read_bytes() for file in original.rglob("*") if file.is_file()}
    shutil.copytree(original, copy / "mlruns")
    for name in ("mlflow.db", "wine.csv"):
        shutil.copy(name, copy)
    monkeypatch.chdir(copy)
    final = by_name(evaltrack.finalize("logistic", jobs=1).to_dict())["logistic"]
    study("tree", save="best")
    assert before == {file: file.read_bytes() for file in original.rglob("*") if file.is_file()}
    shutil.rmtree(original)
    assert by_name(evaltrack.compare().to_dict())["logistic"]["held_out"] == final["held_out"]
    assert len(evaltrack.predict(evaltrack.register("tree", name="w"), "wine.csv")) == 178


def test_unity_catalog_is_refused_where_it_cannot_work(client, study, monkeypatch):
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import RegisteredModel

    study("logistic")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "uc:http://127.0.0.1:9")
    monkeypatch.setattr(MlflowClient, "get_registered_model", lambda _, name: RegisteredModel(name))
    for command in (
        ("register", "logistic", "--name", "a.b.c"),
        ("finalize", "models:/a.b.c/latest"),
    ):
        done = cli(*command)
        assert done.status == 2 and "Unity Catalog" in done.err
    assert cli("list", "--json").json["studies"][0]["registered"] is None


@pytest.mark.slow
def test_a_register_that_is_overtaken_by_another_ends_on_the_same_version(
    client, study, monkeypatch
):
    study("logistic")
    upload, uris = type(client).log_model_artifacts, []

    def register():
        uris.append(evaltrack.register("logistic", name="w", train_on="all", jobs=1))

    def overtaken(*arguments):
        monkeypatch.setattr(type(client), "log_model_artifacts", upload)
        register()
        return upload(*arguments)

    monkeypatch.setattr(type(client), "log_model_artifacts", overtaken)
    register()
    assert uris == ["models:/w/1"] * 2 and len(client.search_model_versions()) == 1
    assert len(evaltrack.predict(uris[0], "wine.csv")) == 178
