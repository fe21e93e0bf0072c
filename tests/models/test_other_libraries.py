"""XGBoost, LightGBM, CatBoost and imbalanced-learn, against what each predicts on its own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_estimators import cuts, finished, fold_scores, refitted
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_diabetes, load_wine
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import QUICK, artifact

import evaltrack
from evaltrack._definition import Definition

pytestmark = pytest.mark.slow

X, CODES = load_wine(return_X_y=True, as_frame=True)
TABLE = X.iloc[:, :3].assign(colour=np.where(X["hue"] > 1, "pale", "deep"))
YES_NO = CODES.map({0: "No", 1: "No", 2: "Yes"})
SAVING = QUICK | {"folds": 2, "save": "all"}
CAT = {"iterations": 5, "silent": True, "allow_writing_files": False, "thread_count": 1}
LIGHT = {"n_estimators": 5, "verbose": -1, "n_jobs": 1, "random_state": 0}
XGB = {"n_estimators": 5, "n_jobs": 1, "random_state": 0}


def assert_saved_as(name, reference, X, y):
    rows, fitted = refitted(name, reference, X, y)
    scores = evaltrack.predict(name, rows).iloc[:, -len(fitted.classes_) :]
    assert scores.to_numpy() == pytest.approx(fitted.predict_proba(rows), abs=1e-6), name


def test_specs_take_a_raw_table_from_a_file(client):
    from catboost import CatBoostClassifier
    from imblearn.ensemble import BalancedRandomForestClassifier
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    TABLE.assign(sold=YES_NO).to_csv("wine.csv", index=False)
    specs = {
        "xgboost:XGBClassifier": XGBClassifier(**XGB),
        "lightgbm:LGBMClassifier": LGBMClassifier(**LIGHT),
        "catboost:CatBoostClassifier": CatBoostClassifier(**CAT),
        "imblearn.ensemble:BalancedRandomForestClassifier": BalancedRandomForestClassifier(
            5, random_state=0
        ),
    }
    models = {spec.split(":")[1]: f"{spec}(n_estimators=5)" for spec in specs}
    ran = finished(evaltrack.run(models, data="wine.csv", target="sold", **SAVING | {"jobs": 2}))
    for name, reference in zip(models, specs.values(), strict=True):
        assert_saved_as(
            name, make_pipeline(evaltrack.features(), reference), TABLE, YES_NO == "Yes"
        )
    assert "lightgbm==" in artifact(
        client, ran["LGBMClassifier"]["run_id"], "model/requirements.txt"
    )
    assert not Path("catboost_info").exists()


def test_objects_and_pipelines_whose_arguments_name_labels(client):
    from catboost import CatBoostClassifier
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline as resampling
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    def smote(label):
        sampler = SMOTE(sampling_strategy={label: 150}, random_state=0)
        return resampling(evaltrack.features(), sampler, XGBClassifier(**XGB))

    weights = {"No": 1, "Yes": 5}
    cat = CatBoostClassifier(cat_features=["colour"], class_weights=weights, **CAT)
    light = LGBMClassifier(class_weight=weights, **LIGHT)
    models = {
        "cat": cat,
        "cat last": make_pipeline("passthrough", cat),
        "light": make_pipeline(evaltrack.features(), light),
    }
    tuned = CatBoostClassifier(cat_features=["colour"], depth=evaltrack.tune(1, 2), **CAT)
    finished(
        evaltrack.run(models | {"smote": smote("Yes"), "tuned": tuned}, TABLE, YES_NO, **SAVING)
    )
    for name, model in models.items():
        assert_saved_as(name, model, TABLE, YES_NO)
    assert_saved_as("smote", smote(1), TABLE, (YES_NO == "Yes").astype(int))


def test_xgboost_inside_other_estimators(client):
    from xgboost import XGBClassifier

    def models(first_class):
        xgb, f1 = XGBClassifier(**XGB), make_scorer(f1_score, pos_label=first_class)
        grid = {"xgbclassifier__min_child_weight": [100, 1]}
        weighted = LogisticRegression(class_weight={first_class: 5}, random_state=0)
        return {
            "search": GridSearchCV(make_pipeline(StandardScaler(), xgb), grid, scoring=f1, cv=2),
            "calibrated": CalibratedClassifierCV(xgb, cv=2),
            "selecting": make_pipeline(StandardScaler(), SelectFromModel(xgb), weighted),
        }

    codes = (CODES > 0).astype(int)
    finished(evaltrack.run(models(1), X, codes + 1, **SAVING))
    for name, reference in models(0).items():
        assert_saved_as(name, reference, X, codes)


def test_a_fold_that_lacks_a_class(client):
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    # In time order the first training set has one class, and the second lacks the middle one.
    labels = np.array([2] * 50 + [0, 2] * 25 + [0, 1, 2] * 20)
    rows = pd.DataFrame({"x": labels + np.random.default_rng(0).normal(0, 0.1, len(labels))})
    models = {
        "xgb": XGBClassifier(**XGB),
        "light": LGBMClassifier(min_child_samples=2, **LIGHT | {"n_estimators": 30}),
        "cat": CatBoostClassifier(learning_rate=0.5, **CAT),
    }
    options = QUICK | {"time": np.arange(len(labels)), "folds": 3}
    ran = finished(evaltrack.run(models, rows, labels, **options))
    folds = cuts("xgb")[:-1]
    assert {(2,), (0, 2)} <= {tuple(np.unique(labels[train])) for train, _ in folds}
    learnable = [np.isin(labels[test], labels[train]).mean() for train, test in folds]
    for name in models:
        assert fold_scores(client, ran[name]) == pytest.approx(learnable, abs=0.04), name


def test_regressors(client):
    from catboost import CatBoostRegressor
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    X, y = load_diabetes(return_X_y=True, as_frame=True)
    models = {
        "xgb": XGBRegressor(**XGB),
        "light": LGBMRegressor(**LIGHT),
        "cat": CatBoostRegressor(**CAT),
    }
    ran = finished(evaltrack.run(models, X, y, **SAVING))
    for name, model in models.items():
        expected = cross_val_score(model, X, y, cv=cuts(name)[:-1], scoring="r2")
        assert fold_scores(client, ran[name], "r2") == pytest.approx(expected)
        rows, fitted = refitted(name, model, X, y)
        predicted = evaltrack.predict(name, rows)["predicted"]
        assert predicted.to_numpy() == pytest.approx(fitted.predict(rows))


def test_a_catboost_object_is_one_configuration():
    from catboost import CatBoostClassifier

    models = [CatBoostClassifier(depth=depth) for depth in (2, 2, 3)]
    first, same, other = (Definition(model).fingerprint for model in models)
    assert first == same != other
