"""What earlier releases stored that no fixture holds."""

from evaltrack._models.embedding.encoder import OnnxEncoder
from evaltrack._models.embedding.preset import DEFAULT_COMMIT, DEFAULT_ENCODER, Source
from evaltrack._record.legacy import is_encoder_logged_earlier

# As 0.6.0 logged the default encoder.
LOGGED = {
    "model.encoder": "sentence-transformers/all-MiniLM-L6-v2",
    "model.encoder_revision": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "model.encoder_pooling": "mean",
    "model.encoder_tokens": "256",
}


def params(prompt=""):
    return Source(DEFAULT_ENCODER, DEFAULT_COMMIT, "", OnnxEncoder("", prompt, "", b"")).params


def test_the_default_encoder_of_an_older_run_is_known_again_and_no_other():
    assert is_encoder_logged_earlier(LOGGED, params(), {})
    assert not is_encoder_logged_earlier(LOGGED, params("query: "), {})
    assert not is_encoder_logged_earlier(LOGGED | {"model.encoder_revision": "0"}, params(), {})
    assert not is_encoder_logged_earlier(LOGGED | {"model.encoder_library": "torch"}, params(), {})
