"""`compare --scores`: awkward tables, and awkward scores."""

import sys

import pytest
from support import by_name, cli, codes, process

from evaltrack._metrics.direction import higher_is_better_by_name

TABLE = "split,svm,tree\n1,0.91,0.85\n2,0.93,0.84\n3,0.90,0.87\n4,0.95,0.83\n5,0.92,0.88\n"


@pytest.fixture
def compare(tmp_path):
    def on(text, *flags, ratio="1/4"):
        (tmp_path / "scores.csv").write_text(text)
        ratios = ["--test-ratio", ratio] if ratio else []
        return cli("compare", "--scores", tmp_path / "scores.csv", "--json", *ratios, *flags)

    return on


@pytest.mark.parametrize(
    "text",
    [
        TABLE + "6,,\n7,NA,NA\n8,,\n",
        TABLE + "mean,0.922,0.854\nstd,0.019,0.021\n",
        TABLE + "Std. dev.,0.019,0.021\n",
        TABLE.replace("split", "Fold"),
        TABLE.replace("split", ""),
        TABLE.replace("\n", ",checked\n").replace("tree,checked", "tree,remarks"),
        TABLE.replace("\n", ",\n").replace("tree,", "tree,unfinished"),
    ],
)
def test_what_is_no_split_and_no_model_changes_nothing(compare, text):
    assert compare(text).json == compare(TABLE).json


def test_a_last_line_of_means_is_never_a_split(compare):
    done = compare(TABLE + "mean,0.922,0.854\n")
    assert "mean" in done.err
    assert done.status == 2 or done.json == compare(TABLE).json


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (TABLE + ",0.922,0.854\n", [], "no 'split'"),
        (TABLE + "5,0.92,0.88\n", [], "repeat a data set and split"),
        (TABLE + "6,crashed,0.88\n", [], "crashed"),
        (TABLE + "6,inf,0.88\n", [], "svm"),
        (TABLE.replace("split", "number"), [], "only counts the lines"),
        ("task,a,b\niris,0.9,0.8\nwine,0.7,0.6\n", [], "Only `dataset` and `split`"),
        ("split,svm\n1,0.9\n2,0.8\n", [], "2 to 200 models"),
        ("split,svm,tree\n1,,\n2,,\n", [], "no scores"),
        (TABLE, ["--against", "svn"], "Did you mean 'svm'"),
        (TABLE, ["--metric", "accuracy", "--lower-is-better"], "Higher is better"),
    ],
)
def test_a_doubtful_table_is_refused(compare, text, flags, message):
    done = compare(text, *flags)
    assert done.status == 2
    assert message in done.err


def test_the_ratio_is_never_guessed(compare):
    assert "--test-ratio" in compare(TABLE, ratio=None).err


@pytest.mark.parametrize("flags", [["--lower-is-better"], ["--metric", "val_loss"]])
def test_a_loss_turns_the_verdict(compare, flags):
    (pair,) = compare(TABLE, *flags, ratio="1/9").json["pairs"]
    assert (pair["a"], pair["verdict"]) == ("tree", "a_better")
    assert pair["difference"] == pytest.approx(-0.068)
    assert pair["rope"]["a_better"] > 0.95


@pytest.mark.parametrize(("shift", "t", "p"), [(0, 0, 1), (0.1, None, None)])
def test_no_variance_is_not_certainty(compare, shift, t, p):
    lines = "".join(f"{score + shift},{score}\n" for score in (0.7, 0.61, 0.83, 0.2))
    (pair,) = compare("a,b\n" + lines).json["pairs"]
    assert pair["paired_t"] == pair["corrected_t"] == {"t": t, "df": 3, "p": p}
    assert (pair["verdict"], pair["low"], pair["high"]) == ("undecided", None, None)


def test_two_folds_give_a_wide_but_possible_interval(compare):
    result = compare("a,b\n0.9,0.5\n0.6,0.7\n", ratio="1").json
    (pair,) = result["pairs"]
    assert (pair["corrected_t"]["df"], pair["low"], pair["high"]) == (1, -1, 1)
    assert by_name(result)["a"]["cv"]["score"]["high"] == 1


def test_one_split_decides_nothing(compare):
    (pair,) = compare("a,b\n0.9,0.5\n").json["pairs"]
    assert (pair["verdict"], pair["p"]) == ("undecided", None)


def test_percentages_of_a_known_metric_end_at_100(compare):
    result = compare("a,b\n100,90\n95,91\n100,80\n", "--metric", "accuracy").json
    assert by_name(result)["a"]["cv"]["accuracy"]["high"] == 100


def test_a_pair_is_tested_on_the_splits_that_both_have(compare):
    result = compare(TABLE + "6,0.99,\n").json
    assert result["pairs"] == compare(TABLE).json["pairs"]
    assert by_name(result)["tree"]["cv"]["score"]["folds"][-1] is None
    assert "undefined-metric" in codes(result)


def test_repeated_splits_carry_a_warning(compare):
    assert not codes(compare(TABLE).json)
    assert codes(compare(TABLE, ratio="1").json) == {"repeated-splits"}


def test_ranks_name_the_winner_though_one_data_set_turns_the_mean(compare):
    lines = "".join(f"set {n},{0.5 + n / 1000},0.5\n" for n in range(1, 20))
    result = compare(f"dataset,a,b\n{lines}odd,0.1,0.9\ngap,0.5,\n", ratio=None).json
    (pair,) = result["pairs"]
    assert (pair["a"], pair["verdict"], pair["test"]) == ("a", "a_better", "wilcoxon")
    assert pair["difference"] < 0
    assert codes(result) == {"incomplete-datasets"}


def test_too_few_data_sets_are_named(compare):
    result = compare("dataset,a,b,c\nx,1,1,1\ny,5,5,5\n", ratio=None).json
    assert result["datasets"]["friedman"] == {"chi2": 0, "p": 1}
    assert codes(result) == {"few-datasets"}


@pytest.mark.slow
def test_scores_need_no_mlflow(tmp_path):
    (tmp_path / "scores.csv").write_text(TABLE)
    arguments = ["compare", "--scores", "scores.csv", "--test-ratio", "1/4"]
    script = (
        "import sys; from evaltrack._cli.main import execute; "
        f"assert execute({arguments}) == 0; assert 'mlflow' not in sys.modules"
    )
    done = process(sys.executable, "-c", script, cwd=tmp_path)
    assert done.status == 0, done.err
    assert [file.name for file in tmp_path.iterdir()] == ["scores.csv"]


@pytest.mark.parametrize(
    ("names", "higher"),
    [
        ("val_logloss nll valLoss test/log_loss val_binary_crossentropy RMSE brier_score", False),
        ("neg_log_likelihood multi_logloss mean_absolute_error cross-entropy wer", False),
        (
            "val_acc test_score f1_macro roc_auc_ovr test_neg_mean_squared_error rougeL top5_acc",
            True,
        ),
        ("fid error_reduction accuracy_drop 1-accuracy toxicity_score auc_std val latency", None),
    ],
)
def test_a_name_settles_the_direction_only_where_it_is_plain(names, higher):
    assert {name: higher_is_better_by_name(name) for name in names.split()} == dict.fromkeys(
        names.split(), higher
    )


def test_a_direction_that_the_name_leaves_open_is_asked_for(compare):
    negated = TABLE.replace(",0.", ",-0.")
    for table, name in ((TABLE, "fid"), (negated, "mse")):
        done = compare(table, "--metric", name)
        assert done.status == 2 and "--higher-is-better or --lower-is-better" in done.err
    assert "--lower-is-better" in compare("rmse_a,rmse_b\n1,2\n3,5\n").err.partition("Error")[2]
    for flag, best in (("--higher-is-better", "tree"), ("--lower-is-better", "svm")):
        assert compare(negated, "--metric", "mse", flag).json["models"][0]["name"] == best


def test_an_unnamed_line_of_means_is_refused(compare):
    lines = "svm,tree\n0.91,0.85\n0.93,0.84\n0.90,0.88\n0.95,0.80\n"
    assert compare(lines + "0.92,0.84\n").status == 0
    for more in ("0.9225,0.8425\n", "0.923,0.843\n0.022,0.033\n"):
        assert "Line 5 of the scores is the mean" in compare(lines + more).err
