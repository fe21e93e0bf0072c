"""How a study's rows came to be labelled, from what the tracker knows of earlier commands.

`predict --sample`, `--next`, `--min-accuracy` and `review` write a small run to the model's
experiment, and fail if they may not. From those, a later study sorts its rows. The JSON's
`row_history` counts each kind:

- `given`: nothing is known of them, so they are taken as drawn at random.
- `sampled`: they came from `--sample`.
- `chosen`: they came from `--next`, or were picked from either side of the cut of `--min-accuracy`.
- `marked`: `--train-only` marks them.
- `screened`: they remain after you removed a review's doubtful rows, or they cannot be traced.
- `revised`: their label changed after a `review`.

Given and sampled rows are scored, and shape the shares and the cut. Chosen, marked and screened
rows only train. A revised row is scored by its earlier label, and only the final fit learns the new
one. `score` leaves out marked and chosen rows, and as `--test-data` they are refused.

The JSON of `predict` has `next` or `sample`, with the rows' places in the file as `rows`, and how
many were `skipped` as coded.

**Special cases.**

- A sheet counts as used only if more of its rows turn up in your data than luck would bring, so one
  that you never coded changes nothing. If you code only part of a sheet that holds over a tenth of
  the corpus, all the rows that you added since then only train, except those of `--sample`.
- `--sample` draws from the rows that are left, which are easier once a model has taken the hard
  ones. If the model took over a fifth of the corpus, new rows are not added to a held-out set that
  already has 50. The folds still test them.
- Once the whole corpus is coded, no row counts as chosen.
- The columns that `predict` added are never features. `final` is refused as a target, and so is a
  sheet of `review` as data. If you paste the model's answers among people's codes, that is noticed
  only if the table also has the columns `predicted` and `confident`.
- A row that only trains stays out of any fit that is tested on its group, or on an earlier time.
- With too few random rows for the folds, only the held-out set scores.
- A row is known by its id, by its text if that has 32 characters, or else by all its features. Case
  and punctuation do not count. If you rewrite the texts or delete a column, and have no ids, the
  old rows are known by their order, and all new ones only train. If you reorder them too, their
  history is lost: use `--train-only`.
- On another machine, short rows without ids are known less surely. Unless a sheet's rows stand
  together, up to 3% of the other new rows are taken for chosen ones. Reviewed rows that were both
  reordered and added to only train.
- evaltrack cannot know that you changed a label after seeing the answers of `predict` or of a
  report.

**How well it works.**

```text
python benchmarks/coding_study.py sentences_ml.csv USCongress.csv NYTimes.csv spam.csv
```

Each of 30 seeds, none of which shaped the methods, codes 500 or 900 random rows of each data set,
and then takes three steps, each chosen at random from these: `--next`, `--sample`, coding rows that
`--min-accuracy` left, or a review whose first 100 rows are corrected rightly or accepted blindly.
After each step it runs a linear SVM or a logistic regression, with or without `--id`, and asks for
every number. The truth is what the coders would write: the published labels, of which 5% are
redrawn at random. A score's truth is from a fifth of the rows that never join the corpus.

| What held | In all | Cases | On the worst data set |
|---|---|---|---|
| The interval of the score to report | 96% | 480 | 93% |
| With `--same-population`: a share's interval | 96% | 6,210 | 93% |
| Of a class under 2% | 98% | 1,966 | 98% |
| In a group | 98% | 41,319 | 95% |
| Adjusted: a share's interval | 99.8% | 5,297 | 98% |
| Of a class under 2% | 99.9% | 1,586 | 99.8% |
| In a group | 99.9% | 32,410 | 98% |
| `--min-accuracy`, where it left the model any rows | 97% | 329 | 86%, on sentences_ml.csv |

The cases of one seed are not independent. Adjusted intervals are wide where the model is weak:
their median width is 39 points on sentences_ml.csv, against 6 with `--same-population`, and 5
against 2 on USCongress.csv.

The same script adds 500 rows in either way, and measures the true error rate:

| Data | Before | With `--sample` | With `--next` | Gain, ± its standard error |
|---|---|---|---|---|
| USCongress.csv | 0.408 | 0.346 | 0.323 | 0.023 ± 0.002 |
| spam.csv | 0.038 | 0.031 | 0.023 | 0.009 ± 0.001 |
| sentences_ml.csv | 0.523 | 0.498 | 0.491 | 0.007 ± 0.003 |
| NYTimes.csv | 0.613 | 0.554 | 0.552 | 0.003 ± 0.003 |
"""
