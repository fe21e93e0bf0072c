from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from evaltrack._models.credentials import held_secrets
from evaltrack._models.description import as_code, plain_parameters


class Service(BaseEstimator):
    def __init__(self, api_key=None, size=1):
        self.api_key, self.size = api_key, size


def test_every_step_is_described_without_secrets_or_addresses():
    pipeline = make_pipeline(
        FunctionTransformer(lambda rows: rows, kw_args={"token": "hush"}),
        TfidfVectorizer(token_pattern="[a-z]+"),
        Service("hush", 3),
    )
    secrets = held_secrets([pipeline], ())
    code = as_code(pipeline, secrets)
    assert "token_pattern='[a-z]+'" in code and "Service(api_key='***', size=3)" in code
    assert "hush" not in code and "0x" not in code
    assert plain_parameters(pipeline, {}, secrets) == {
        "estimator": "Service",
        "api_key": "***",
        "size": "3",
    }
