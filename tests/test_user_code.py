"""What is the user's own code, and what is a library."""

import importlib
import sys

import pytest
from own_estimators import finished
from support import QUICK, process

import evaltrack
from evaltrack._definition import Definition
from evaltrack._user_code import is_users_module, load_function

MODEL = "from sklearn.naive_bayes import GaussianNB\nclass Own(GaussianNB):\n    edition = {}\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_folder_named_like_a_librarys_holds_the_users_code(tmp_path):
    fingerprints = set()
    for edition in (1, 2):
        write(tmp_path, {"my-packages/models.py": MODEL.format(edition)})
        own = load_function(f"{tmp_path}/my-packages/models.py:Own")()
        fingerprints.add(Definition(own).fingerprint)
    assert len(fingerprints) == 2


@pytest.mark.parametrize(
    ("files", "is_users"),
    [
        ({}, True),
        ({"a-1.dist-info/RECORD": "acme/__init__.py,,\n"}, False),
        ({"a-1.dist-info/METADATA": "Name: a", "a-1.dist-info/top_level.txt": "acme\n"}, False),
        ({"a-1.dist-info/RECORD": "a.pth,,\n", "a-1.dist-info/top_level.txt": "acme\n"}, True),
        ({"a.egg-info/SOURCES.txt": "acme/__init__.py", "a.egg-info/top_level.txt": "acme"}, True),
    ],
    ids=["loose", "installed", "no list of files", "editable", "checkout"],
)
def test_the_distributions_say_what_is_a_library(tmp_path, monkeypatch, files, is_users):
    write(tmp_path / "site-packages", {"acme/__init__.py": "", **files})
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    importlib.import_module("acme")
    try:
        assert is_users_module("acme") == is_users
    finally:
        del sys.modules["acme"]


@pytest.mark.slow
def test_workers_import_a_library_that_the_users_file_put_on_the_path(
    client, tmp_path, monkeypatch
):
    # The lock stands for all that keeps a library from being pickled by value.
    library = MODEL.format("__import__('threading').Lock()")
    files = {
        "vendor/vendored.py": library,
        "vendor/vendored-1.dist-info/RECORD": "vendored.py,,\n",
        "models.py": f"import sys\nsys.path.append({str(tmp_path / 'vendor')!r})\n"
        "from vendored import Own\n",
    }
    write(tmp_path, files)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    options = QUICK | {"folds": 0, "jobs": 2}
    try:
        assert "Own" in finished(evaltrack.run("models.py:Own", data="sklearn:iris", **options))
    finally:
        sys.modules.pop("vendored", None)


def test_importing_evaltrack_imports_no_numpy():
    script = "import sys, evaltrack; evaltrack.features; print('numpy' in sys.modules)"
    assert process(sys.executable, "-c", script).out.strip() == "False"
