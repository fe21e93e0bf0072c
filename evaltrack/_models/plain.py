"""Steps whose `fit_transform` is `fit` and then `transform`, so that its output can be reused.

That is not so for all: TargetEncoder cross-fits, and many decompositions approximate.
"""

import sys
from typing import Any

from evaltrack._models.estimators import parts_of

_PLAIN = {
    "sklearn.compose": "ColumnTransformer",
    "sklearn.feature_extraction": "DictVectorizer FeatureHasher",
    "sklearn.feature_extraction.text": (
        "CountVectorizer HashingVectorizer TfidfTransformer TfidfVectorizer"
    ),
    "sklearn.feature_selection": (
        "GenericUnivariateSelect SelectFdr SelectFpr SelectFwe SelectKBest SelectPercentile "
        "VarianceThreshold"
    ),
    "sklearn.impute": "MissingIndicator SimpleImputer",
    "sklearn.pipeline": "FeatureUnion Pipeline",
    "sklearn.preprocessing": (
        "Binarizer FunctionTransformer KernelCenterer MaxAbsScaler MinMaxScaler Normalizer "
        "OneHotEncoder OrdinalEncoder PowerTransformer QuantileTransformer RobustScaler "
        "StandardScaler"
    ),
}
_MODULE_OF = {name: module for module, names in _PLAIN.items() for name in names.split()}


def is_plain(step: Any) -> bool:
    return all(_is_plain_class(type(part)) for part in parts_of(step))


def _is_plain_class(kind: type) -> bool:
    # Nothing is imported: a class that is in use has loaded its module.
    module = sys.modules.get(_MODULE_OF.get(kind.__name__, ""))
    return getattr(module, kind.__name__, None) is kind or kind.__module__.startswith("evaltrack.")
