"""The models that every way of running a study is timed on."""

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

NAMES = {"text": ("logistic", "svm", "bayes"), "table": ("logistic", "forest", "boosting")}


def build(kind: str, name: str) -> Pipeline:
    if kind == "text":
        features = make_column_transformer((TfidfVectorizer(sublinear_tf=True), "text"))
    else:
        features = make_column_transformer(
            (StandardScaler(), make_column_selector(dtype_include="number")),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
    estimators = {
        "logistic": LogisticRegression(C=10, max_iter=1000),
        "svm": LinearSVC(random_state=0),
        "bayes": ComplementNB(),
        "forest": RandomForestClassifier(random_state=0),
        "boosting": HistGradientBoostingClassifier(random_state=0),
    }
    return make_pipeline(features, estimators[name])
