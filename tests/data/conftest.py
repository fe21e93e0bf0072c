import pytest

from evaltrack._data.load import load_dataset
from evaltrack._options.reading import DataOptions


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def load(write):
    """Load a file with this content. The target is `label`, unless the options name another."""

    def load(content, name="data.csv", test=None, **options):
        if test is not None:
            options["test_data"] = write(test, "test.csv")
        return load_dataset(
            write(content, name), None, DataOptions(**{"target": "label"} | options)
        )

    return load


@pytest.fixture
def column(load):
    """Load these cells as the column `x` of a tab-separated file."""

    def column(cells, **options):
        rows = "".join(f"{cell}\t{'ab'[row % 2]}\t1\n" for row, cell in enumerate(cells))
        return load("x\tlabel\tother\n" + rows, **options)

    return column
