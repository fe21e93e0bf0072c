"""scikit-learn's nested search on all cores, untracked: `nested_search.py TASK_FILE`."""

import sys

import joblib
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate


def main(file: str) -> None:
    pipeline, grid, X, y, folds = joblib.load(file)
    search = GridSearchCV(pipeline, grid, cv=StratifiedKFold(5, shuffle=True, random_state=0))
    fitted = cross_validate(search, X, y, cv=folds, n_jobs=-1, return_estimator=True)["estimator"]
    predicted = [each.predict(X.iloc[test]) for each, (_, test) in zip(fitted, folds, strict=True)]
    joblib.dump(predicted, f"{file}.predicted")


if __name__ == "__main__":
    main(sys.argv[1])
