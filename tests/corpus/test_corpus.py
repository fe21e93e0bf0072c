from dataclasses import replace

import numpy as np
import pytest

from evaltrack._corpus.checked import Checked
from evaltrack._corpus.differences import differences
from evaltrack._corpus.estimators import ShareIntervals
from evaltrack._corpus.handover import hand_over
from evaltrack._corpus.mixes import Mixes, class_mix
from evaltrack._corpus.shares import (
    ADJUSTED,
    CODED,
    POWERED,
    STRAINED,
    Corpus,
    ShareEstimator,
    Shares,
)
from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions, closest_calls_first, joined, sureness


def draw(seed, count, shares, signal=1.5):
    """Rows, and the margins of a model that favours the first class."""
    rng, labels = np.random.default_rng(seed), np.arange(len(shares))
    actual = rng.choice(labels, count, p=shares)
    scores = signal * np.eye(len(shares))[actual] + rng.normal(size=(count, len(shares)))
    scores[:, 0] += 0.7
    rows = Rows("y", tuple(map(str, labels)), labels, actual, np.arange(count))
    return Checked(rows, Predictions(scores.argmax(axis=1), scores), rows.numbers)


def estimator(coded, new, random=False):
    corpus = Corpus(new.predicted, np.full(len(new), -1))
    return ShareEstimator(coded.rows, coded, corpus, coded.places if random else None)


def truth(new):
    return new.rows.class_totals() / len(new)


def width(shares):
    return (shares.estimate.high - shares.estimate.low)[0]


def covers(shares, true):
    return ((shares.estimate.low <= true) & (true <= shares.estimate.high)).all()


@pytest.mark.parametrize("same_scale", [True, False])
def test_shares_follow_a_shift_that_counting_misses(same_scale):
    coded, new = draw(0, 3000, [0.6, 0.3, 0.1]), draw(1, 5000, [0.1, 0.2, 0.7])
    if not same_scale:
        coded = replace(coded, same_scale=False)
        new = replace(new, predicted=replace(new.predicted, y_score=new.predicted.y_score * 20))
    shares = estimator(coded, new).whole
    assert covers(shares, truth(new)) and shares.estimate.value.sum() == pytest.approx(1)
    assert abs(shares.estimate.value - truth(new)).max() < 0.06
    assert abs(shares.counted - truth(new)).max() > 0.15


def test_by_classes_alone_it_is_the_textbook_adjusted_count():
    coded, new = replace(draw(0, 500, [0.5, 0.5]), same_scale=False), draw(1, 900, [0.3, 0.7])
    false, true = (coded.predicted.y_pred[coded.rows.y_true == label].mean() for label in (0, 1))
    expected = (new.predicted.y_pred.mean() - false) / (true - false)
    assert estimator(coded, new).whole.estimate.value[1] == pytest.approx(expected)


def test_fewer_coded_rows_widen_the_interval_of_a_huge_corpus():
    new = draw(1, 50_000, [0.3, 0.7])
    few, many = (width(estimator(draw(0, n, [0.5, 0.5]), new).whole) for n in (200, 3200))
    assert 2.5 < few / many < 6


@pytest.mark.parametrize("random", [False, True])
def test_copies_in_a_group_add_no_certainty(random):
    coded, new = draw(0, 200, [0.5, 0.5]), draw(1, 20_000, [0.5, 0.5])
    copies = coded[np.repeat(coded.places, 5)]
    copies = Checked(replace(copies.rows, groups=copies.places), copies.predicted, np.arange(1000))
    once, five = (width(estimator(each, new, random).whole) for each in (coded, copies))
    assert five == pytest.approx(once, rel=0.15)


def test_a_useless_model_and_an_absent_class_say_nothing():
    coded, new = draw(0, 600, [0.5, 0.3, 0.2], 0), draw(1, 2000, [0.5, 0.3, 0.2], 0)
    assert not estimator(coded, new).told_apart.any()
    powered = estimator(coded, new, random=True).whole
    assert powered.estimate.value == pytest.approx(powered.sample, abs=0.003)
    found = estimator(draw(0, 600, [0.5, 0.5, 0]), draw(1, 900, [0.5, 0.5, 0]))
    assert found.told_apart.tolist() == [True, True, False]
    assert [each[2] for each in found.whole.estimate] == [0, 0, 1]


def test_prediction_powered_shares_beat_the_samples_own():
    errors = []
    for seed in range(25):
        coded, new = draw(seed, 300, [0.7, 0.3], 2.5), draw(100 + seed, 4000, [0.7, 0.3], 2.5)
        shares = estimator(coded, new, random=True).whole
        assert shares.strain < STRAINED
        errors.append(abs(np.array([shares.estimate.value, shares.sample]) - truth(new))[:, 0])
    powered, own = np.mean(errors, axis=0)
    assert powered < 0.75 * own
    assert estimator(coded, draw(1, 4000, [0.3, 0.7], 2.5), random=True).strain > STRAINED


def test_survey_weights_undo_an_oversampled_class():
    coded, new = draw(0, 2000, [0.5, 0.5]), draw(1, 5000, [0.9, 0.1])
    weights = np.where(coded.rows.y_true == 0, 9.0, 1.0)
    shares = estimator(replace(coded, rows=replace(coded.rows, weights=weights)), new, True).whole
    assert covers(shares, truth(new)) and shares.strain < STRAINED


def test_copies_of_one_class_do_not_count_twice_in_prediction_powered_shares():
    coded, new = draw(0, 600, [0.5, 0.5], 0), draw(1, 2000, [0.5, 0.5], 0)
    copied = np.flatnonzero(coded.rows.y_true == 1)[:200]
    corpus = Corpus(new.predicted, np.append(copied, np.full(1800, -1)))
    shares = ShareEstimator(coded.rows, coded, corpus, coded.places).whole
    assert shares.estimate.value == pytest.approx(shares.sample, abs=0.003)


def test_coded_rows_count_by_their_codes_and_parts_need_their_own():
    coded, new = draw(0, 400, [0.5, 0.5]), draw(1, 400, [0.5, 0.5])
    wrong = Predictions(np.zeros(400, int), np.tile([9.0, -9.0], (400, 1)))
    corpus = Corpus(joined([wrong, new.predicted]), np.append(coded.places, np.full(400, -1)))
    found = ShareEstimator(coded.rows, coded, corpus, coded.places)
    assert covers(found.whole, (truth(coded) + truth(new)) / 2)
    parts = [found.part(np.arange(*span)) for span in ((0, 400), (300, 800), (390, 800))]
    assert [part.method for part in parts] == [CODED, POWERED, ADJUSTED]
    assert np.array(parts[0].estimate) == pytest.approx(np.tile(truth(coded), (3, 1)))


def test_a_flood_of_copies_takes_the_codes_of_the_originals():
    coded = draw(0, 300, [0.5, 0.5])
    which = np.tile(np.flatnonzero(coded.rows.y_true == 1), 4)
    corpus = Corpus(coded.predicted[which], np.full(len(which), -1), which, coded.places)
    assert ShareEstimator(coded.rows, coded, corpus).whole.estimate.value.tolist() == [0, 1]


def left(coded, new, target=0.9):
    return hand_over(coded, new.predicted, np.ones(len(new), bool), target)


def test_the_accuracy_holds_and_most_of_the_possible_rows_are_left():
    held, shares = [], []
    for seed in range(30):
        new = draw(100 + seed, 2000, [0.5, 0.5])
        confident = left(draw(seed, 800, [0.5, 0.5]), new).confident
        held.append((new.predicted.y_pred == new.rows.y_true)[confident].mean() >= 0.9)
        shares.append(confident.mean())
    assert np.mean(held) >= 0.9 and np.mean(shares) > 0.6


def test_all_rows_or_none_are_left_at_the_extremes():
    coded, new = draw(0, 300, [0.5, 0.5]), draw(1, 1000, [0.5, 0.5])
    assert left(coded, new, 0.6).confident.all()
    assert left(coded, new, 0.999).remaining == 1000
    assert left(coded, draw(1, 1000, [0.5, 0.5], 6)).is_unlike and not left(coded, new).is_unlike


def test_the_cut_rises_where_the_hard_class_is_more_common():
    coded, new = draw(0, 2000, [0.9, 0.1]), draw(1, 3000, [0.3, 0.7])
    right, found = new.predicted.y_pred == new.rows.y_true, left(coded, new, 0.88)
    assert left(coded, draw(1, 3000, [0.9, 0.1]), 0.88).confident.all() and right.mean() < 0.83
    assert found.shifted and right[found.confident].mean() >= 0.88


def test_scores_of_another_size_do_not_pass_more_rows():
    coded, new = draw(0, 800, [0.5, 0.5]), draw(1, 3000, [0.5, 0.5])
    inflated = replace(new, predicted=replace(new.predicted, y_score=new.predicted.y_score * 20))
    capped = left(replace(coded, same_scale=False), inflated).confident.mean()
    assert capped == pytest.approx(left(coded, new).confident.mean(), abs=0.04)


def test_a_class_chosen_against_the_scores_is_the_least_sure():
    scores = np.array([[0.9, 0.1], [0.55, 0.45], [0.8, 0.2]])
    assert sureness(Predictions(np.array([0, 0, 1]), scores)) == pytest.approx([0.8, 0.1, -0.6])
    assert closest_calls_first(scores).tolist() == [1, 2, 0]


@pytest.mark.parametrize("random", [False, True])
def test_shares_hold_after_a_model_has_taken_the_hardest_rows(random):
    held = []
    for seed in range(10):
        coded, new = draw(seed, 600, [0.7, 0.3], 2), draw(100 + seed, 3000, [0.7, 0.3], 2)
        hard, places = closest_calls_first(new.predicted.y_score)[:1200], np.full(3000, -1)
        places[hard] = np.arange(600, 1800)
        actual, selection = (
            np.append(coded.rows.y_true, new.rows.y_true[hard]),
            np.repeat([0, 2], [600, 1200]),
        )
        rows = replace(coded.rows, y_true=actual, numbers=np.arange(1800), selection=selection)
        sample = coded.places if random else None
        shares = ShareEstimator(rows, coded, Corpus(new.predicted, places), sample).whole
        held.append(covers(shares, truth(new)) and shares.strain < STRAINED)
    assert sum(held) >= 9


def test_uncoded_rows_from_which_the_hard_ones_went_unrecorded_are_noticed():
    coded, new = draw(0, 800, [0.6, 0.4]), draw(1, 3000, [0.2, 0.8])
    assert not estimator(coded, new).lacks_hard_rows
    assert estimator(coded, new[closest_calls_first(new.predicted.y_score)[1000:]]).lacks_hard_rows


def exact(share, rows):
    value = np.array([1 - share, share])
    return Shares(rows, rows, CODED, value, ShareIntervals(value, value, value))


def test_of_coded_groups_the_difference_is_newcombes():
    # Newcombe (1998), Statistics in Medicine 17, 873, table II: 56/70 against 48/80, method 10.
    found = differences({"a": exact(56 / 70, 70), "b": exact(48 / 80, 80)}, ["no", "yes"]).iloc[1]
    assert [found["difference"], found["low"], found["high"]] == pytest.approx(
        [0.2, 0.0524, 0.3339], abs=1e-4
    )
    assert found["p"] < 0.05 and found["p_holm"] == pytest.approx(found["p"])


def test_groups_that_a_coin_made_seldom_differ():
    p = []
    for seed in range(40):
        found = estimator(draw(seed, 500, [0.7, 0.3], 4), draw(100 + seed, 1000, [0.7, 0.3], 4))
        halves = {str(n): found.part(np.arange(n, 1000, 2)) for n in (0, 1)}
        p.append(differences(halves, ["0", "1"])["p"][0])
    assert np.mean(np.array(p) < 0.05) <= 0.075


@pytest.mark.parametrize("classes", [2, 3])
def test_a_share_that_is_held_at_one_is_as_unsure_as_those_held_at_zero(classes):
    coded, at_one = draw(0, 300, np.full(classes, 1 / classes)), 0
    for seed in range(1, 12):
        new = draw(seed, 200, np.eye(classes)[0], signal=2)
        value, low, high = estimator(coded, new).whole.estimate
        at_one += value[0] == 1
        assert low[0] < 0.99 and (value[0] < 1 or low[0] <= 1 - high[1:].max() + 1e-9)
        assert classes > 2 or np.allclose(low, 1 - high[::-1])
    assert at_one


@pytest.mark.parametrize("sharpness", [0, 0.3, 5])
def test_mixes_from_a_starting_point_are_those_of_scipy(sharpness):
    rng = np.random.default_rng(0)
    matrices = rng.dirichlet(np.ones(60), (8, 60)).swapaxes(1, 2) + sharpness * np.eye(60)
    matrices /= matrices.sum(axis=1, keepdims=True)
    means = rng.dirichlet(np.ones(60), 8)
    expected = np.array(list(map(class_mix, matrices, means)))
    assert Mixes(matrices).of(means, expected[0]) == pytest.approx(expected, abs=1e-7)
