"""One command's output as another's input: --next, --sample and `review`, and the study after."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, artifact, by_name, cli, codes, runs

import evaltrack

WORDS = {"farm": "wheat cattle soil barn hay", "law": "court judge appeal trial jury"}
NOTHING = dict.fromkeys(("given", "sampled", "chosen", "marked", "screened", "revised"), 0)


def corpus_of(kind, count=1500):
    """Texts of both lengths, some of which begin as a formula does; or a table of numbers."""
    rng = np.random.default_rng(0)
    topics = rng.choice(list(WORDS), count, p=[0.7, 0.3])
    table = pd.DataFrame({"key": [f"-r{n}" for n in range(count)], "topic": topics})
    if kind == "numbers":
        return table.assign(a=rng.normal(size=count) + 1.5 * (topics == "law"), b=rng.random(count))
    anywhere = " ".join(WORDS.values()).split()
    texts = [
        f"{'@' * (n % 2)}n{n} {rng.choice(WORDS[t].split())} "
        + " ".join(rng.choice(anywhere, 2 + 4 * (n % 3 == 0)))
        for n, t in enumerate(topics)
    ]
    return table.assign(text=texts)


class Project:
    def __init__(self, kind="texts", with_id=False):
        self.corpus = corpus_of(kind)
        self.options = {"id": "key"} if with_id else {"drop": "key"}
        self.coded = self.corpus[:200]

    def run(self, data=None, **options):
        self.data = self.coded if data is None else data
        options = QUICK | {"target": "topic", "save": "best"} | self.options | options
        self.study = evaltrack.run("logistic", self.data, **options)
        return self.study.to_dict()

    def predict(self, **options):
        return evaltrack.predict(self.study, self.corpus.drop(columns="topic"), **options)

    def add(self, sheet):
        self.coded = pd.concat([self.coded, self.corpus.loc[sheet.index]])
        return set(sheet["key"])

    def keys(self, query):
        return set(self.data["key"].iloc[evaltrack.splits(self.study).query(query)["row"]])

    @property
    def held_out(self):
        return self.keys("part == 'held_out' and role == 'test'")

    def accept(self, count=40):
        top = evaltrack.review(self.study, self.data).head(count)
        self.coded = self.coded.copy()
        self.coded.loc[top.index, "topic"] = top["suggested"]
        return int((top["suggested"] != top["actual"]).sum())


@pytest.fixture
def project(client):
    return Project()


def score(document, part="cv"):
    return by_name(document)["logistic"][part]["error_rate"]["value"]


def on_another_machine(monkeypatch):
    monkeypatch.setenv("EVALTRACK_CACHE_DIR", str(Path("other-cache").absolute()))


@pytest.mark.parametrize(
    ("kind", "with_id", "elsewhere"),
    [
        ("texts", False, False),
        pytest.param("texts", True, True, marks=pytest.mark.slow),
        pytest.param("texts", False, True, marks=pytest.mark.slow),
        pytest.param("numbers", False, False, marks=pytest.mark.slow),
        pytest.param("numbers", False, True, marks=pytest.mark.slow),
    ],
)
def test_chosen_rows_only_train_after_a_trip_through_csv(
    client, monkeypatch, kind, with_id, elsewhere
):
    project = Project(kind, with_id)
    project.run()
    before = project.held_out
    sheets = []
    for option, count in (("next", 60), ("sample", 50)):
        rows = project.predict(**{option: count}, output=f"{option}.csv")
        sheet = pd.read_csv(f"{option}.csv").set_axis(rows.index)
        assert "topic" not in sheet and ("predicted" in sheet) == (option == "next")
        sheets.append(sheet.assign(topic=project.corpus["topic"]))
    hard, drawn = sheets
    drawn = drawn[~drawn.index.isin(hard.index)]
    data = pd.concat([project.coded, hard, drawn])
    if elsewhere:
        on_another_machine(monkeypatch)
    else:
        data = data.sample(frac=1, random_state=0)
    document = project.run(data)
    assert document["row_history"] == NOTHING | {"given": 200, "sampled": len(drawn), "chosen": 60}
    assert not project.keys("role == 'test'") & set(hard["key"])
    assert set(hard["key"]) <= project.keys("part == 'cv' and fold == 0 and role == 'train'")
    assert before <= project.held_out and len(project.held_out) == 40 + round(len(drawn) / 5)
    again = project.predict(next=1500)
    assert len(again) == 1500 - len(data) and not set(again.index) & set(data.index)
    assert "60 chosen by a model" in " ".join(str(project.study).split())
    page = artifact(client, document["run_id"], "report.html")
    assert (
        "60 were chosen by an earlier model" in page
        and "predicted" not in page.split("The features were")[1][:80]
    )


@pytest.mark.slow
def test_reviewed_labels_train_the_final_fit_and_flatter_nothing(project):
    first = project.run()
    before, answers = project.held_out, project.predict()["score:law"]
    changed = project.accept()
    second = project.run(report="page.html")
    assert second["row_history"] == NOTHING | {"given": 200, "revised": changed} and changed > 20
    assert score(second) == score(first) and project.held_out == before
    assert not np.allclose(project.predict()["score:law"], answers)
    assert f"{changed} labels had been changed" in Path("page.html").read_text()
    final = project.predict(shares=True, same_population=True)
    assert list(final["final"][:200]) == list(project.coded["topic"])
    assert final.attrs["shares"]["law"]["sample"] == (project.corpus["topic"][:200] == "law").mean()
    project.run(seed=5)
    assert project.held_out == before


@pytest.mark.slow
def test_a_second_review_a_new_column_and_renamed_classes_keep_the_first_labels(project):
    first = project.run()
    project.accept(20)
    project.run()
    project.accept(20)
    changed = int((project.coded["topic"] != project.corpus["topic"][:200]).sum())
    renamed = project.coded.assign(better=project.coded["topic"].map({"farm": "f", "law": "l"}))
    document = project.run(renamed.drop(columns="topic"), target="better")
    assert document["row_history"]["revised"] == changed > 20
    assert score(document) == score(first)
    assert project.run(project.corpus[:200])["row_history"]["revised"] == 0
    blind = project.corpus[:200].assign(tone=np.where(np.arange(200) % 3, "farm", "law"))
    assert project.run(blind.drop(columns="topic"), target="tone")["row_history"]["revised"] == 0


@pytest.mark.slow
def test_deleting_the_doubtful_rows_leaves_only_the_held_out_set_to_score(project):
    project.run()
    before = project.held_out
    top = evaltrack.review(project.study, project.coded).head(20)
    document = project.run(project.coded.drop(top.index))
    assert document["row_history"] == NOTHING | {"given": 40, "screened": 140}
    assert project.held_out == before and by_name(document)["logistic"]["cv"] is None
    restored = project.run(project.corpus[:201])
    assert restored["row_history"]["screened"] == 0 and project.held_out == before


@pytest.mark.slow
def test_reviewed_rows_that_cannot_be_followed_only_train(client, monkeypatch):
    project = Project("numbers")
    project.run()
    project.accept()
    reviewed = project.keys("part == 'cv'")
    on_another_machine(monkeypatch)
    project.run(pd.concat([project.coded, project.corpus[200:300]]).sample(frac=1, random_state=0))
    assert not project.keys("role == 'test'") & reviewed


@pytest.mark.slow
def test_a_study_with_no_held_out_rows_gets_none_from_a_review(project):
    project.run(held_out=0)
    project.accept()
    with pytest.raises(evaltrack.InputError, match="cannot be held out"):
        project.run()
    with pytest.raises(evaltrack.InputError, match="final='ensemble'"):
        project.run(held_out=0, final="ensemble")
    project.run(held_out=0)
    with pytest.raises(evaltrack.InputError, match="`test_data`"):
        project.predict(min_accuracy=0.8)


@pytest.mark.slow
def test_a_sheet_that_nobody_coded_changes_nothing(project):
    project.run()
    project.predict(next=600)
    project.predict(sample=300)
    assert project.predict(min_accuracy=0.77)["confident"].any()
    for count in (500, 1500):
        assert project.run(project.corpus[:count])["row_history"] == NOTHING | {"given": count}


@pytest.mark.slow
@pytest.mark.parametrize("option", [{"min_accuracy": 0.77}, {"next": 1300}])
def test_part_of_a_large_sheet_only_trains(project, option):
    project.run()
    sheet = project.predict(**option).query("index >= 200")
    project.add(sheet[~sheet["confident"]][:80] if "confident" in sheet else sheet[:80])
    assert project.run()["row_history"] == NOTHING | {"given": 200, "chosen": 80}


@pytest.mark.slow
def test_chosen_rows_are_no_test_data_and_are_not_scored(project):
    project.run()
    first, hard = project.study, project.corpus.loc[project.predict(next=50).index]
    with pytest.raises(evaltrack.InputError, match="move them to the data"):
        project.run(test_data=hard)
    with pytest.raises(evaltrack.InputError, match="--sample"):
        project.run(hard)
    with pytest.raises(evaltrack.InputError, match="None of these 50 rows is a random one"):
        evaltrack.score(hard, first)
    others = project.corpus[200:].drop(hard.index)[:100]
    scored = evaltrack.score(pd.concat([hard, others]), first).to_dict()
    assert scored["rows"]["used"] == 100 and "chosen-rows" in codes(scored)
    document = project.run(hard, test_data=others)
    assert by_name(document)["logistic"]["cv"] is None
    share = project.predict(shares=True, same_population=True).attrs["shares"]["law"]
    assert share["sample"] == pytest.approx((others["topic"] == "law").mean())


@pytest.mark.parametrize(
    "design",
    [
        {},
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in (
                {"group": "team"},
                {"time": "day"},
                {"folds": None, "validation": 0.2},
                {"folds": "loo", "group": "team"},
                {"calibrate": True, "out_of_bag": 3, "curve_points": 3},
            )
        ),
    ],
    ids=str,
)
def test_marked_rows_train_in_every_design_and_leak_in_none(client, design):
    project = Project("numbers")
    marks = np.array(["", "no", "Yes ", "x", "0"])[np.arange(200) % 5]
    table = project.coded.assign(picked=marks, team=np.arange(200) // 20, day=np.arange(200))
    table = table.drop(columns=list({"team", "day"} - set(design.values())))
    document = project.run(table, train_only="picked", sealed=True, **design)
    assert document["row_history"] == NOTHING | {"given": 120, "marked": 80}
    lines = evaltrack.splits(project.study)
    lines = lines.join(table.reset_index(drop=True), on="row")
    for _, fold in lines.groupby(["part", "fold"]):
        train, test = (fold[fold["role"] == role] for role in ("train", "test"))
        assert not test["picked"].isin(["Yes ", "x"]).any() and (train["picked"] == "x").any()
        assert "team" not in table or not set(train["team"]) & set(test["team"])
        assert "day" not in table or train["day"].max() < test["day"].min()
    assert score(evaltrack.finalize(project.study, table, jobs=1).to_dict(), "held_out") < 0.5


def test_marks_that_are_neither_yes_nor_no_are_refused(client):
    corpus_of("numbers", 50).assign(picked="maybe").to_csv("rows.csv", index=False)
    done = cli("run", "rows.csv", "--target", "topic", "--train-only", "picked", "--jobs", 1)
    assert done.status == 2 and "'maybe'" in done.err


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["texts", "numbers"])
def test_the_held_out_set_outlasts_corrections_and_growth(client, kind):
    project = Project(kind)
    project.run()
    before, grown = project.held_out, project.corpus[:300].copy()
    grown.loc[::25, "topic"] = "law"
    grown = grown.sample(frac=1, random_state=0)
    document = project.run(grown)
    after = project.held_out
    assert before < after and len(after) == 60 and not (after - before) & set(project.coded["key"])
    assert document["row_history"]["revised"] == 0 and "held-out-changed" not in codes(document)
    project.run(grown, folds=2, experiment="another")
    assert project.held_out == after
    project.run(grown, seed=1)
    assert not before < project.held_out


@pytest.mark.slow
def test_sheets_with_the_models_answers_are_no_data(project):
    project.run()
    with pytest.raises(evaltrack.InputError, match="sheet of `review`"):
        project.run(evaltrack.review(project.study, project.coded))
    with pytest.raises(evaltrack.InputError, match="a model's own answers"):
        project.run(project.predict(), target="final")


@pytest.mark.slow
def test_a_handout_is_written_once_and_confirms_no_guess(client):
    project = Project("numbers")
    project.run()
    for _ in range(2):
        project.predict(next=100)
    (run,) = runs(client, "handout")
    held = artifact(client, run.info.run_id, "handout.parquet").iloc[0]
    assert len(held["long_keys"]) == len(held["ids"]) == 0
    assert len(held["short_keys"]) == 100 and held["short_keys"].max() < 100 * 64
    next(Path("mlruns").rglob("handout.parquet")).write_text("damaged")
    with pytest.raises(evaltrack.RunError, match="cannot be read"):
        project.run()
    client.delete_run(run.info.run_id)
    assert project.run()["row_history"]["given"] == 200


@pytest.mark.slow
def test_a_refit_learns_the_corrections_and_is_scored_by_the_earlier_labels(project):
    project.run()
    project.accept()
    scored = score(project.run(), "held_out")
    project.run(sealed=True)
    finalized = evaltrack.finalize(project.study, project.coded, jobs=1).to_dict()
    assert score(finalized, "held_out") == scored
    assert len(evaltrack.compare(no_log=True).to_dict()["models"]) == 3


def tidied(table):
    return table.assign(text=table["text"].str.upper() + "!")


def reworded(table):
    return table.assign(text="re " + table["text"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "with_id", "change", "key"),
    [
        ("texts", False, tidied, "chosen"),
        ("texts", True, reworded, "chosen"),
        (
            "texts",
            True,
            lambda table: table.assign(key=[f"-r{n}" for n in range(260)][::-1]),
            "chosen",
        ),
        ("texts", False, reworded, "screened"),
        ("numbers", True, lambda table: table.drop(columns="b"), "chosen"),
        ("numbers", False, lambda table: table.assign(b=table["b"].round(1)), "screened"),
    ],
)
def test_chosen_rows_stay_unscored_when_the_data_is_edited(client, kind, with_id, change, key):
    project = Project(kind, with_id)
    project.run()
    project.add(project.predict(next=60))
    assert project.run(change(project.coded))["row_history"] == NOTHING | {"given": 200, key: 60}


@pytest.mark.slow
def test_a_spot_check_of_the_confident_rows_only_trains(project):
    project.run()
    project.add(project.predict(min_accuracy=0.77).query("confident").sample(60, random_state=0))
    assert project.run()["row_history"] == NOTHING | {"given": 200, "chosen": 60}


@pytest.mark.slow
def test_the_held_out_set_stands_for_the_whole_corpus_after_a_model_took_much(project):
    project.coded = project.corpus[:300]
    project.run()
    before, hard = project.held_out, project.add(project.predict(next=500))
    project.run()
    project.add(project.predict(sample=200))
    assert project.run()["row_history"]["sampled"] == 200 and project.held_out == before
    assert project.run(project.corpus)["row_history"]["chosen"] == 0
    assert len(project.held_out & hard) / 500 > 0.15


@pytest.mark.slow
def test_a_target_that_was_filled_in_from_final_is_refused(project):
    project.run()
    sheet = project.predict(min_accuracy=0.75)
    with pytest.raises(evaltrack.InputError, match="a model's own answers"):
        project.run(sheet.assign(topic=sheet["final"]))
    sheet.loc[500, "final"] = code = ({"farm", "law"} - {sheet["predicted"][500]}).pop()
    assert evaltrack.predict(project.study, sheet)["new_final"][500] == code
    assert list(evaltrack.predict(project.study, sheet, sample=3)) == ["key", "text"]


@pytest.mark.slow
@pytest.mark.parametrize("beside", [["number", "year"], []])
def test_codes_of_repeated_texts_go_to_their_own_rows(client, beside):
    texts = corpus_of("texts", 500).sample(1200, replace=True, random_state=0, ignore_index=True)
    corpus = texts.assign(number=range(1200), year=np.arange(1200) // 300).drop(columns="key")
    coded = corpus.sample(400, random_state=1)
    options = QUICK | {"target": "topic", "save": "best", "text": "text", "drop": beside}
    study = evaltrack.run("logistic", coded[["text", "topic", *beside]], **options)
    facts = evaltrack.predict(study, corpus.drop(columns="topic"), shares=True, by="year").attrs
    counts = [part["coded"] for part in facts["segments"]]
    truth = coded["year"].value_counts().sort_index()
    assert counts == pytest.approx(list(truth), abs=0 if beside else 30)
