"""Runs of `mlflow.genai.evaluate`. MLflow is slow to make them, so the tests share a store."""

import os
import shutil

import mlflow
import pytest
from mlflow.entities import AssessmentSource, Feedback
from mlflow.genai import scorer
from support import artifact, by_name, cli, codes, fluent, runs

import evaltrack

pytestmark = pytest.mark.slow

COUNT = 20


@scorer
def correctness(inputs, outputs, expectations):
    return "yes" if outputs["answer"] == expectations["answer"] else "no"


@scorer
def latency(outputs):
    return outputs["seconds"]


@scorer
def tone(outputs):
    is_polite = bool(outputs["answer"] >= 0)
    return None if outputs["seconds"] > 3.045 else [Feedback(name="polite", value=is_polite)]


@scorer(name="correctness")
def lenient(outputs):
    return True


def evaluate(name, right, seconds=1.0, numbers=range(COUNT), scorers=None, key=0, broken=()):
    def predict(n):
        if n in broken:
            raise TimeoutError
        return {"answer": n + (n not in right), "seconds": seconds + n / 100}

    data = [
        {"inputs": {"n": n}, "expectations": {"answer": n + key}, "tags": {"half": str(n % 2)}}
        for n in numbers
    ]
    with mlflow.start_run(run_name=name) as run:
        mlflow.genai.evaluate(
            data=data, predict_fn=predict, scorers=scorers or [correctness, latency, tone]
        )
    return run.info.run_id


@pytest.fixture(scope="module")
def store(tmp_path_factory, empty_database):
    folder = tmp_path_factory.mktemp("genai")
    shutil.copy(empty_database, folder)
    uri = f"sqlite:///{folder}/mlflow.db"
    with fluent(uri, "prompts"), pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        mlflow.set_experiment(experiment_id=mlflow.create_experiment("bot", folder.as_uri()))
        os.environ["MLFLOW_GENAI_EVAL_PREDICT_RATE_LIMIT"] = "0"
        ids = {
            "elsewhere": evaluate("elsewhere", range(99), numbers=range(50, 53)),
            "judged": evaluate("judged", (), numbers=range(12), scorers=[lenient]),
            "rekeyed": evaluate("rekeyed", (), numbers=range(3), key=1),
            "twice": evaluate("twice", range(2), numbers=[0, 1, 2, 3, 3, 3]),
            "old": evaluate("old", [0, 1, 2, *range(12, 20)]),
            "new": evaluate("new", range(19), seconds=2.0),
        }
        mlflow.set_experiment(experiment_id=mlflow.create_experiment("flaky", folder.as_uri()))
        ids["fragile"] = evaluate("fragile", range(20), broken=range(11, 20))
        ids["evasive"] = evaluate("evasive", range(20), seconds=3.0, numbers=range(3, 12))
        yield mlflow.MlflowClient(uri), ids


def compare(*names, **options):
    return evaltrack.compare(*names, no_log=True, **options).to_dict()


def test_two_runs_have_mlflows_own_means_and_p(store):
    client, ids = store
    trace = client.search_traces(
        locations=[client.get_run(ids["new"]).info.experiment_id], run_id=ids["new"]
    )[0]
    found = compare("new", ids["old"][:8])
    if not hasattr(mlflow.genai, "compare_evaluations"):
        pytest.skip("this MLflow has no paired test")
    theirs = mlflow.genai.compare_evaluations(
        baseline_run_id=ids["old"], candidate_run_id=ids["new"]
    ).scorers
    for name in ("correctness", "latency", "polite"):
        means = [by_name(found)[side]["held_out"][name]["value"] for side in ("old", "new")]
        assert means == pytest.approx([theirs[name].baseline_mean, theirs[name].candidate_mean])
    assert found["pairs"][0]["p"] == pytest.approx(theirs["correctness"].p_value)
    person = AssessmentSource("HUMAN", "a person")
    mlflow.log_feedback(trace_id=trace.info.trace_id, name="latency", value=99, source=person)
    assert compare("new", "old")["models"] == found["models"]


@pytest.mark.draws
def test_an_experiment_gives_the_runs_that_pair_and_changes_none(store, tmp_path):
    client, ids = store
    before = [client.get_run(each).to_dictionary() for each in ids.values()]
    page = tmp_path / "report.html"
    found = cli("compare", "--experiment", "bot", "--by", "half", "--json", "--report", page).json
    assert list(by_name(found)) == ["new", "old"] and found["metric"] == "correctness"
    assert len([each for each in found["warnings"] if each["code"] == "left-out"]) == 4
    assert [each["rows"] for each in found["segments"]] == [10, 10]
    differing = found["disagreement"]
    assert (differing["a_ahead"], differing["b_ahead"]) == (9, 1)
    last = differing["rows"][-1]
    assert client.get_trace(last["trace_b"]).data.spans[0].inputs == {"n": 19}
    uploaded, question = artifact(client, found["run_id"], "report.html"), "{&#34;n&#34;: 19}"
    assert f"selectedEvaluationId={last['trace_a']}" in uploaded
    assert question in page.read_text() and question not in uploaded
    assert [client.get_run(each).to_dictionary() for each in ids.values()] == before
    assert {run.info.run_name for run in runs(client, "standing")} == {"new", "old"}


def test_a_guard_fails_a_gate_only_if_it_is_surely_worse(store):
    def status(*flags):
        return cli("gate", "new", "--against", "old", *flags).status

    assert status() == status("--guard", "polite") == status("--guard", "latency:higher") == 0
    assert status("--guard", "polite", "--guard", "latency") == status("--metric", "latency") == 1
    assert status("--guard", "latenzy") == 2


def test_other_questions_judges_and_keys_are_not_paired_in_silence(store):
    for name, message in (
        ("elsewhere", "share 0"),
        ("judged", "different judges"),
        ("rekeyed", "expect different"),
    ):
        with pytest.raises(evaltrack.InputError, match=message):
            compare("new", name)
    assert codes(compare("new", "judged", same_judge=True)) == {"other-judge", "missing-items"}


def test_a_question_that_was_asked_again_is_one_item(store):
    twice = by_name(compare("twice", "new"))["twice"]
    assert (twice["held_out"]["correctness"]["value"], twice["answers"]) == (0.5, 6)


def test_failed_rows_are_counted_and_cannot_make_a_winner(store):
    with pytest.raises(evaltrack.InputError, match="only if the rows with no 'correctness'"):
        compare("fragile", "old")
    skipped, counted = (compare("fragile", "old", blank=rule) for rule in ("skip", "wrong"))
    assert by_name(skipped)["fragile"]["failed"] == 9 and "scorer-failed" in codes(skipped)
    assert by_name(counted)["fragile"]["held_out"]["correctness"]["value"] == 11 / 20
    assert "'polite' failed on rows: 9" in str(skipped["warnings"])
    assert not evaltrack.gate("fragile", against="old")
    assert evaltrack.gate("fragile", against="old", blank="skip")


def test_a_scorer_that_passes_over_rows_of_one_run_has_failed_on_them(store):
    assert "'polite' failed on rows: 7 of 'evasive'" in str(compare("evasive", "old")["warnings"])


def test_peoples_feedback_corrects_the_judge(tracking):
    os.environ["MLFLOW_GENAI_EVAL_PREDICT_RATE_LIMIT"] = "0"
    person = AssessmentSource(source_type="HUMAN", source_id="reviewer")
    for name, right in (("favoured", range(20)), ("plain", range(0, 20, 2))):
        run_id = evaluate(name, right, scorers=[correctness])
        for trace in mlflow.search_traces(run_id=run_id, return_type="list"):
            (n,) = trace.data.spans[0].inputs.values()
            (judged,) = (own for own in trace.info.assessments if own.name == "correctness")
            place = {"trace_id": trace.info.trace_id, "value": n % 2 == 0, "source": person}
            if n < 12:
                mlflow.log_feedback(name="expert", **place)
                mlflow.override_feedback(assessment_id=judged.assessment_id, **place)
    for feedback in ("expert", "correctness"):
        found = evaltrack.compare("favoured", "plain", checked=feedback, no_log=True).to_dict()
        models = [by_name(found)[name] for name in ("favoured", "plain")]
        assert [own["held_out"]["correctness"]["value"] for own in models] == pytest.approx(
            [0.5] * 2
        )
        assert [(own["checked"], own["uncorrected"]) for own in models] == [(12, 1), (12, 0.5)]
        assert not evaltrack.gate("favoured", against="plain", checked=feedback)
    assert "Did you mean 'expert'" in cli("compare", "favoured", "plain", "--checked", "exprt").err
