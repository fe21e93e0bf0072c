"""`compare(predictions=…)` with a caller's arrays, and with probabilities."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import log_loss, roc_auc_score
from support import by_name

import evaltrack
from evaltrack import InputError, stats

RNG = np.random.default_rng(0)
Y = (RNG.random(200) < 0.7).astype(int)  # 1 is the commoner class, and so not the positive one
A, B = special.expit(RNG.normal((2 * Y - 1) * [[2], [1]], 1.5))
WORDS = np.where(Y, "spam", "ham")


def compare(predictions, target=Y, **options):
    return evaltrack.compare(predictions=predictions, target=target, no_log=True, **options)


def values(result, metric):
    models = by_name(result.to_dict())
    return [models[name]["held_out"][metric]["value"] for name in "ab"]


@pytest.mark.parametrize("target", [Y, Y.astype(bool), Y.astype(float), list(Y), pd.Series(Y)])
def test_true_and_false_are_one_and_zero(target):
    result = compare({"a": A > 0.5, "b": (B > 0.5).astype(float).tolist()}, target)
    wrong = (A > 0.5) != Y, (B > 0.5) != Y
    assert values(result, "error_rate") == pytest.approx(np.mean(wrong, axis=1))
    assert result.pairs["p"][0] == stats.mcnemar(*wrong).p


@pytest.mark.parametrize(
    ("a", "target", "options"),
    [
        (A, Y, {}),
        (A, Y.astype(bool), {}),
        (1 - A, Y, {"positive": 0}),
        (A, WORDS, {"positive": "spam"}),
        (np.column_stack([1 - A, A]), WORDS, {"positive": "spam"}),
        (pd.DataFrame({"spam": A, "ham": 1 - A}), WORDS, {"positive": "spam"}),
    ],
)
def test_probabilities_give_auc_and_classes(a, target, options):
    result = compare(
        {"a": a, "b": np.column_stack([1 - B, B])}, target, metric="roc_auc", **options
    )
    assert values(result, "roc_auc") == pytest.approx([roc_auc_score(Y, p) for p in (A, B)])
    assert values(result, "log_loss") == pytest.approx([log_loss(Y, p) for p in (A, B)])
    assert values(result, "accuracy") == pytest.approx([np.mean((p > 0.5) == Y) for p in (A, B)])


def test_a_file_may_hold_probabilities_and_a_tree_may_be_certain(tmp_path):
    table = pd.DataFrame({"y": Y, "a": A.round(1), "b": B.round()})
    table.to_csv(tmp_path / "said.csv", index=False)
    expected = [roc_auc_score(Y, table[name]) for name in "ab"]
    result = compare(tmp_path / "said.csv", "y", metric="roc_auc")
    assert values(result, "roc_auc") == pytest.approx(expected)


def test_columns_of_many_classes_are_in_sorted_order_and_follow_their_rows():
    y = RNG.choice([2.0, 10, 33], 90)
    chances = special.softmax(RNG.normal(size=(2, 90, 3)) + (y[:, None] == [2, 10, 33]), axis=2)
    y[5] = np.nan
    known = ~np.isnan(y)
    result = compare(dict(zip("ab", chances, strict=True)), y, task="classification")
    assert values(result, "log_loss") == pytest.approx(
        [log_loss(y[known], p[known]) for p in chances]
    )


def test_numbers_and_groups():
    y, groups = RNG.normal(size=200), np.arange(200) // 10
    result = compare({"a": y + A, "b": y + 2 * B}, y, metric="mae", group=groups)
    assert result.pairs["p"][0] == pytest.approx(stats.rows_test(A, 2 * B, groups=groups).p)


@pytest.mark.parametrize(
    ("a", "target", "message"),
    [
        (A[:-1], Y, "'a' has 199, 'b' has 200"),
        (A, Y[:-1], "199"),
        (100 * A, Y, "Probabilities lie between 0 and 1"),
        (special.logit(A), Y, "Margins"),
        (A, WORDS, "for which of 'ham', 'spam'"),
        (np.append(A[1:], np.nan), Y, "missing"),
        (np.ones((200, 3)) / 3, Y, "3 columns of scores"),
        (pd.Series(A)[::-1], pd.Series(Y), "different indexes"),
        (0.5, Y, "an answer for each row"),
    ],
)
def test_doubtful_arrays_are_refused(a, target, message):
    with pytest.raises(InputError, match=message):
        compare({"a": a, "b": B}, target)


def test_probabilities_may_have_a_decimal_comma(tmp_path):
    lines = ["y;a", "0;0,1", "1;0,9", "0;0,6", "1;0,4", "1;1", "0;0"]
    (file := tmp_path / "answers.csv").write_text("\n".join(lines))
    found = evaltrack.compare(predictions=file, target="y", metric="roc_auc", no_log=True)
    assert found.leaderboard["held_out"][0] == pytest.approx(8 / 9)
