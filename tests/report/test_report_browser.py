"""What a teammate sees: the MLflow UI of a real server, in Chromium."""

import re
import shutil
from urllib.parse import urljoin

import pytest
from mlflow import MlflowClient
from report_browser import chromium, new_page
from sklearn.datasets import load_wine
from support import cli, runs

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH"),
]
expect.set_options(timeout=30_000)

ODD_NAME = "<b>*a*|[b]_$x$_日本語"
ALL_DRAWN = "images => images.length > 0 && images.every(image => image.naturalWidth > 0)"

SHOWS = """label => [...document.querySelectorAll('img[src^=blob]')].some(image => {
    fetch(image.src).then(file => file.text()).then(svg => image.svg = svg);
    return image.naturalWidth > 0 && image.svg?.includes(label);
})"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    page = new_page(browser)
    yield page
    page.close()


@pytest.fixture(scope="module")
def link(server, tmp_path_factory):
    """The link that `run` prints. The weaker model is given first."""
    data = tmp_path_factory.mktemp("data") / "wine.csv"
    load_wine(as_frame=True).frame.to_csv(data, index=False)
    finished = cli(
        *("run", data, "--target", "target", "--tracking-uri", server.uri),
        *("--model", f"{ODD_NAME}=tree(max_depth=1)", "--model", "logistic"),
        *("--folds", 3, "--curve-points", 3, "--jobs", 1, "--save", "none"),
    )
    assert finished.status == 0, finished.err
    return re.search(r"http://\S+", finished.out)[0]


def rounded(lines):
    return {tuple(sorted(round(value, 9) for value in line)) for line in lines}


def open_run(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def test_the_printed_link_opens_a_leaderboard(page, link):
    page.goto(link)
    expect(page.get_by_text("5 matching runs")).to_be_visible()
    names = ["logistic", ODD_NAME, "frequency", "chance", "study of wine"]
    links = [page.get_by_role("link", name=name, exact=True) for name in names]
    heights = [each.bounding_box()["y"] for each in links]
    assert heights[0] < heights[1] < min(heights[2:])
    for column in ("cv/error_rate", "held_out/error_rate", "Dataset", "User", "Version"):
        expect(page.get_by_role("columnheader", name=column).first).to_be_visible()

    page.get_by_role("button", name="Leaderboard").click()
    page.get_by_text("Models and their folds").click()
    expect(page.get_by_text("11 matching runs")).to_be_visible()
    expect(page.get_by_role("link", name="logistic", exact=True)).to_be_visible()
    expect(page.get_by_text("logistic, fold 0")).to_be_hidden()


def test_the_first_charts_show_every_model_by_fold_and_by_size(page, link, server):
    page.goto(f"{link}&compareRunsMode=CHART")
    for key in ("by_fold/error_rate", "by_size/test/error_rate"):
        expect(page.get_by_role("heading", name=key)).to_be_in_viewport()
    by_fold = page.locator(".js-plotly-plot", has=page.locator(".scatterlayer .trace")).first
    drawn = by_fold.evaluate("chart => chart.data.map(line => Array.from(line.y))")
    client = MlflowClient(server.uri)
    logged = [
        [point.value for point in client.get_metric_history(run.info.run_id, "by_fold/error_rate")]
        for run in runs(client, "model")
    ]
    assert len(logged) == 4
    assert rounded(drawn) == rounded(logged)  # and so not smoothed


def test_a_fold_shows_its_confusion_matrix_and_learning_curve(page, link):
    page.goto(link)
    open_run(page, "logistic")
    expect(page.get_by_text("Error rate (lower is better), with 95% intervals")).to_be_visible()
    open_run(page, "logistic, fold 0")
    page.get_by_role("tab", name="Artifacts").click()
    for name, label in (("learning_curve.svg", "training rows"), ("confusion.svg", "predicted")):
        page.get_by_text(name, exact=True).first.click()
        page.wait_for_function(SHOWS, arg=label)


def test_the_study_has_the_verdict_and_leads_to_its_models_and_the_report(page, link):
    page.goto(link)
    open_run(page, "study of wine")
    expect(page.get_by_text("Use logistic")).to_be_visible()
    page.get_by_text("Show more").click()
    to_model = page.get_by_role("link", name=ODD_NAME, exact=True).get_attribute("href")
    to_report = page.get_by_role("link", name="the full report").get_attribute("href")
    # The UI opens the links of a note in new tabs, which would each load it again.
    page.goto(urljoin(link, to_model))
    expect(page.get_by_role("heading", name=ODD_NAME)).to_be_visible()
    page.goto(urljoin(link, to_report))
    report = page.frame_locator("iframe")
    expect(report.get_by_text("Use logistic")).to_be_visible()
    expect(report.get_by_role("heading", name="Methods")).to_be_attached()
    assert report.locator("img").evaluate_all(ALL_DRAWN)
