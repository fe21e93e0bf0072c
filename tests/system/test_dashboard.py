"""What a team sees in the MLflow UI, in Chromium: two logins on PostgreSQL, else on SQLite."""

import base64
import contextlib
import os
import re
import shlex
import shutil
import signal
from types import SimpleNamespace
from urllib.parse import urljoin

import pytest
from mlflow import MlflowClient
from report_browser import chromium, new_page
from sklearn.datasets import load_wine
from support import cli, wait_until
from team import PASSWORD, team_server

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
pytestmark = [
    pytest.mark.draws,
    pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH"),
]
expect.set_options(timeout=30_000)

NOTE = "mlflow.note.content"
ODD_NAME = "<b>*a*|[b]_$x$_日本語"
ODD_TARGET = "kind'`<i>"
BROKEN = """
from sklearn.tree import DecisionTreeClassifier

class Broken(DecisionTreeClassifier):
    def fit(self, X, y):
        raise ValueError("no good")

def broken():
    return Broken()
"""
SHOWS = """label => [...document.querySelectorAll('img[src^=blob]')].some(image => {
    fetch(image.src).then(file => file.text()).then(svg => image.svg = svg);
    return image.naturalWidth > 0 && image.svg?.includes(label);
})"""
IS_WHOLE = "all => all.every(cell => cell.scrollWidth <= cell.clientWidth)"
GAP = """cell => {
    const [own, next] = [cell, cell.nextElementSibling].map(each => {
        const range = document.createRange(), text = each.lastChild;
        range.setStart(text, 0);
        range.setEnd(text, text.data.trimEnd().length);
        return range.getBoundingClientRect();
    });
    return next.left - own.right;
}"""


@pytest.fixture(scope="module")
def uri(request, tmp_path_factory):
    """The tests act as ben, unless they say otherwise."""
    with contextlib.ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
        try:
            server = stack.enter_context(team_server(tmp_path_factory.mktemp("team")))
        except pytest.skip.Exception:
            server = request.getfixturevalue("server")
        else:
            from mlflow.server.auth.client import AuthServiceClient

            patch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
            for user in ("ana", "ben"):
                AuthServiceClient(server.uri).create_user(user, PASSWORD)
        patch.setenv("MLFLOW_TRACKING_USERNAME", "ben")
        yield server.uri


@pytest.fixture(scope="module")
def studies(uri, tmp_path_factory):
    """The leaderboards of five studies of one file. The first two share theirs."""
    folder = tmp_path_factory.mktemp("data")
    frame = load_wine(as_frame=True).frame.rename(columns={"target": ODD_TARGET})
    frame.to_csv(folder / "wine.csv", index=False)
    (folder / "models.py").write_text(BROKEN)

    pages = []

    def run(user, *flags, status=0):
        command = ["run", folder / "wine.csv", "--target", ODD_TARGET, "--folds", 3, "--jobs", 1]
        command += ["--curve-points", 0, "--save", "none", "--tracking-uri", uri, *flags]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_USERNAME", user)
            done = cli(*command)
        assert done.status == status, done.err
        pages.append(re.search(r"http://\S+", done.out)[0])
        study = MlflowClient(uri).get_run(re.search(r"/runs/(\w+)\?", pages[-1])[1])
        return urljoin(uri + "/", re.search(r"models\]\((.*?)\)", study.data.tags[NOTE])[1])

    weak = ("--model", f"{ODD_NAME}=tree(max_depth=1)")
    failing = ("--model", "logistic=naive-bayes", "--model", f"{folder}/models.py:broken")
    failing += ("--drop", "proline")
    return SimpleNamespace(
        pages=pages,
        first=run("ana", *weak, "--model", "logistic", "--curve-points", 3, "--save", "best"),
        failed=run("ben", *failing, status=3),
        resumed=run("ben", *failing, "--resume", status=3),
        other_splits=run("ben", "--model", "knn", "--seed", 3, "--folds", 2),
        other_metric=run("ben", "--model", "tree", "--metric", "mcc", "--folds", 0),
        other_target=run("ana", "--model", "tree", "--target", "hue", "--folds", 2),
    )


@pytest.fixture(scope="module")
def page():
    """One for all tests, since the UI takes seconds to load."""
    with chromium() as browser:
        page = new_page(browser, 1700, 800)
        login = base64.b64encode(f"ben:{PASSWORD}".encode()).decode()
        page.set_extra_http_headers({"Authorization": f"Basic {login}"})
        yield page


def key_of(link):
    return link.rpartition("=")[2]


def follow(page, name):
    """The UI opens the links of a note in new tabs, which would each load it again."""
    page.goto(urljoin(page.url, page.get_by_role("link", name=name).first.get_attribute("href")))


def open_run(page, name):
    own_links = page.locator("a:not([target=_blank])")  # not those of a description
    page.get_by_role("link", name=name, exact=True).and_(own_links).first.click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def listed(page, count):
    """The names in the table, from the top."""
    expect(page.get_by_text(f"{count} matching runs")).to_be_visible()
    links = page.locator(".ag-row [col-id*='Run Name'] a")
    expect(links).to_have_count(count)
    lines = links.evaluate_all("all => all.map(a => [a.getBoundingClientRect().y, a.innerText])")
    return [name for _, name in sorted(lines)]


def column(page, name):
    return page.locator(f"[role=columnheader][col-id$='.`{name}`']")


def cells(page, name):
    """That column's texts, from the top."""
    found = page.locator(f".ag-row [col-id$='.`{name}`']")
    lines = found.evaluate_all("all => all.map(a => [a.getBoundingClientRect().y, a.innerText])")
    return [text for _, text in sorted(lines)]


def choose_view(page, name):
    page.get_by_test_id("saved-views-trigger").click()
    page.get_by_role("menuitem", name=name).click()


def test_studies_on_the_same_splits_share_a_leaderboard_with_each_baseline_once(page, studies):
    assert studies.first == studies.failed == studies.resumed
    page.set_viewport_size({"width": 2600, "height": 800})  # the UI draws only columns in sight
    page.goto(studies.first)
    names = listed(page, 8)
    assert names[:5] == ["logistic", "logistic", ODD_NAME, "frequency", "chance"]
    assert names[5] == "broken" and names[6].startswith("1 failed: study of logistic and broken")
    assert names[7].startswith(f"study of {ODD_NAME} and logistic on wine, ")
    shown, exact = (cells(page, name)[:5] for name in ("evaltrack.score", "cv/error_rate"))
    assert [text.partition(" (")[0] for text in shown] == [f"{float(x):.3f}" for x in exact]
    assert page.locator(".ag-row [col-id*='cv/']").evaluate_all(IS_WHOLE)
    assert cells(page, "evaltrack.columns")[:2] == ["all 13", "12, without proline"]
    assert set(page.locator(".ag-row [col-id*='User']").all_inner_texts()) == {"ana", "ben"}


def test_other_splits_metrics_and_targets_have_leaderboards_of_their_own(page, studies):
    page.goto(studies.other_splits)
    assert listed(page, 4)[:3] == ["knn", "frequency", "chance"]
    choose_view(page, re.compile(r"in wine \(178 rows\), .*, no folds, .* since \d\d \w+ \d{4}"))
    expect(column(page, "held_out/mcc")).to_be_visible()
    expect(page.get_by_role("link", name="tree", exact=True)).to_be_visible()
    assert listed(page, 4)[0] == "tree" and key_of(studies.other_metric) in page.url
    choose_view(page, "hue in wine (178 rows), RMSE, 2 folds")
    expect(column(page, "cv/rmse")).to_be_visible()
    assert key_of(studies.other_target) in page.url
    choose_view(page, "All runs and their folds")
    expect(page.get_by_role("link", name="logistic", exact=True)).to_be_visible()
    expect(page.get_by_text("logistic, fold 0")).to_be_hidden()


def test_the_description_lists_the_leaderboards_with_their_latest_verdicts(page, studies):
    page.goto(studies.first)
    expect(page.get_by_text("Unfold this for each leaderboard")).to_be_in_viewport()
    lines = page.get_by_role("listitem").filter(has_text="Latest verdict")
    expected = [
        "hue in wine (178 rows), by RMSE",
        re.compile(r"no folds.*\(ben, .* UTC\), on tree: Use tree"),
        re.compile(r"2 stratified folds.*seed 3.*, on knn: Use knn"),
        re.compile(
            rf"{ODD_TARGET} in wine.*1 model failed: broken. Use logistic.*leaves out the table's "
            r"best model, logistic \(ana, .*same name.*\(all 13\) than here \(12, without proline\)"
        ),
    ]
    expect(lines).to_contain_text(expected)
    expect(lines.filter(has_text="leaves out")).to_have_count(1)
    expect(lines.first).not_to_be_in_viewport()  # it is not about the table below it
    links = [line.locator("a").first.get_attribute("href") for line in lines.all()]
    assert [urljoin(page.url, link) for link in links] == [
        *(studies.other_target, studies.other_metric, studies.other_splits, studies.first)
    ]


def test_a_reload_keeps_the_ranking_and_the_documented_ways_bring_back_the_scores(page, studies):
    page.goto(studies.first)
    before = listed(page, 8)
    page.reload()
    assert listed(page, 8) == before
    scores = column(page, "evaltrack.score")
    expect(scores).to_be_hidden()  # if not, docs/dashboard.md is out of date
    choose_view(page, "error rate, 3 stratified folds")
    expect(scores).to_be_visible()
    elsewhere = page.url.replace(key_of(studies.first), key_of(studies.other_target))

    page.get_by_role("button", name="Override saved view").click()
    open_run(page, "logistic")
    page.go_back()
    expect(scores).to_be_visible()
    page.reload()
    expect(scores).to_be_visible()
    assert listed(page, 8) == before
    page.goto(elsewhere.replace("error_rate", "rmse"))  # as after a reload there
    assert listed(page, 3) and cells(page, "evaltrack.score")[0].endswith("RMSE")


def test_the_first_charts_show_every_listed_model_by_fold_and_by_size(page, studies, uri):
    page.goto(f"{studies.first}&compareRunsMode=CHART")
    for key in ("by_fold/error_rate", "by_size/test/error_rate"):
        expect(page.get_by_role("heading", name=key)).to_be_in_viewport()
    # The charts are drawn in no fixed order.
    card = page.get_by_test_id("experiment-view-compare-runs-card").filter(
        has=page.get_by_role("heading", name="by_fold/error_rate")
    )
    by_fold = card.locator(".js-plotly-plot", has=page.locator(".scatterlayer .trace")).first
    drawn = by_fold.evaluate("chart => chart.data.map(line => Array.from(line.y))")
    client, key = MlflowClient(uri), key_of(studies.first)
    experiment = client.get_experiment_by_name("wine").experiment_id
    logged = [
        [point.value for point in client.get_metric_history(run.info.run_id, "by_fold/error_rate")]
        for run in client.search_runs([experiment], f"tags.`evaltrack.view` = '{key}'")
    ]

    def rounded(lines):
        return {tuple(sorted(round(value, 9) for value in line)) for line in lines if line}

    assert rounded(drawn) == rounded(logged)  # and so not smoothed


def test_a_model_leads_to_its_folds_its_verdict_and_the_report(page, studies):
    page.goto(studies.first)
    open_run(page, "logistic")
    expect(page.get_by_text(f"is a model for '{ODD_TARGET}' in wine")).to_be_visible()
    expect(page.get_by_text("It is saved.")).to_be_visible()
    page.get_by_role("link", name="its study").click(trial=True)  # the fade would take the click
    expect(page.get_by_text("It takes 13 columns: alcohol (number), malic_acid")).to_be_attached()
    open_run(page, "logistic, fold 0")
    model = page.get_by_role("link", name="logistic", exact=True).first.get_attribute("href")
    page.get_by_role("tab", name="Artifacts").click()
    for name, label in (("learning_curve.svg", "training rows"), ("confusion.svg", "predicted")):
        page.get_by_text(name, exact=True).first.click()
        page.wait_for_function(SHOWS, arg=label)

    page.goto(urljoin(page.url, model))
    follow(page, "its study")
    assert page.url == studies.pages[0]
    expect(page.get_by_text("Use logistic")).to_be_visible()
    for name in ("Full report", "Leaderboard of"):
        page.get_by_role("link", name=name).click(trial=True)
    page.get_by_text("Show more").click()
    row = page.get_by_role("row").filter(has_text=ODD_NAME).first
    assert row.get_by_role("cell").nth(1).evaluate(GAP) > 12
    follow(page, ODD_NAME)
    expect(page.get_by_role("heading", name=ODD_NAME, exact=True)).to_be_visible()
    expect(page.get_by_text("It is saved.")).to_have_count(0)
    follow(page, "its study")
    follow(page, "Full report")
    expect(page.frame_locator("iframe").get_by_text("Use logistic").first).to_be_visible()


def test_a_failed_model_is_named_first_and_one_press_keeps_the_sidebar(page, studies):
    page.goto(studies.failed)
    page.get_by_role("link", name="1 failed: study").click()
    expect(page.get_by_role("heading", name="1 failed: study")).to_be_visible()
    expect(page.locator("strong", has_text="1 model failed: broken.")).to_be_in_viewport()

    models, address = page.get_by_role("link", name="Models", exact=True), page.url
    expect(models).to_be_hidden()  # if not, docs/dashboard.md is out of date
    page.get_by_text("Model training", exact=True).click()
    page.goto(address)
    expect(page.get_by_role("heading", name="1 failed: study")).to_be_visible()
    expect(models).to_be_visible()


def test_a_first_study_shows_from_its_start_and_says_how_to_resume(page, uri, watched, tmp_path):
    place = ("--tracking-uri", uri.replace("//", f"//ben:{PASSWORD}@"), "--experiment", "it's new")
    running = watched.start_and_hold(*place)
    link = next(line for line in running.stderr if "Follow it" in line).split()[-1]
    assert cli("ui", *place, "--no-browser").out.strip() == link
    client, experiment = MlflowClient(uri), re.search(r"experiments/(\d+)", link)[1]
    wait_until(lambda: len(client.search_runs([experiment], "tags.`evaltrack.view` != ''")) == 4)
    page.goto(link)
    follow(page, "The leaderboard")
    assert "watched" in listed(page, 4)
    expect(page.get_by_text("No verdict yet.")).to_be_attached()

    os.killpg(running.pid, signal.SIGINT)
    watched.finish(running)
    page.goto(link)
    page.reload()
    expect(page.get_by_text("This study stopped. It was interrupted")).to_be_visible()
    expect(page.get_by_role("row", name="study.folds 6")).to_be_attached()
    command = page.locator("pre code").inner_text()
    assert PASSWORD not in command and " \\\n" in command
    assert all(len(line) < 80 or line.count(" --") <= 1 for line in command.splitlines())

    watched.release()
    with contextlib.chdir(tmp_path.parent):
        done = cli(*shlex.split(command.replace("\\\n", ""))[1:], "--jobs", 1)
    assert done.status == 0, done.err
    assert link in done.out and len(watched.fits) <= watched.FITS + 2
    [study] = client.search_runs([experiment], "tags.`evaltrack.kind` = 'study'")
    assert "**Use watched" in study.data.tags[NOTE]
