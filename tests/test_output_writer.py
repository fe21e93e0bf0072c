"""The writer of the user's files, and what .xlsx holds."""

import io
import os
import resource
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from evaltrack._errors import InputError, RunError
from evaltrack._output import write_output
from evaltrack._spreadsheet import xlsx_bytes


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([b"a", b"b", b"c"])), max_size=8))
def test_nothing_that_a_person_saved_is_lost(tmp_path_factory, steps):
    file, typed = tmp_path_factory.mktemp("out") / "sheet.csv", set()
    for number, (by_person, content) in enumerate(steps):
        if by_person:
            work = b"typed %d" % number
            typed.discard(file.read_bytes() if file.exists() else None)  # they overwrite their own
            typed.add(work)
            file.write_bytes(work)
        else:
            write_output(file, content)
            assert file.read_bytes() == content
        assert {each.read_bytes() for each in file.parent.iterdir()} - {content} == typed


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    file, limits = tmp_path / "out.csv", resource.getrlimit(resource.RLIMIT_FSIZE)
    write_output(file, b"old" * 1000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(RunError, match=r"Cannot write .*out\.csv: File too large"):
            write_output(file, b"new" * 10**6)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old" * 1000]


def test_a_link_a_private_file_an_empty_one_and_a_pipe_stay_what_they_are(tmp_path):
    private, link = tmp_path / "private.md", tmp_path / "link.md"
    private.touch(0o600)
    link.symlink_to(private)
    write_output(link, b"text")
    assert link.is_symlink() and private.read_bytes() == b"text"
    assert private.stat().st_mode & 0o777 == 0o600 and len(list(tmp_path.iterdir())) == 2
    reading, writing = os.pipe()
    write_output(Path(f"/dev/fd/{writing}"), b"piped")
    assert os.read(reading, 10) == b"piped"


PIECES = st.sampled_from(["<r>", "</r>", "&", "a", " ", "=", "😀", "_x000D", "_", "\r", "\x01"])


@given(st.lists(PIECES, min_size=1, max_size=6).map("".join))
@example("<r>a & b</r>")
@example("😀" * 16_383)
@example("😀" * 20_000)
@example("_x005F_x0041_")
def test_a_cell_of_a_workbook_is_kept_exactly_or_refused(text):
    try:
        content = xlsx_bytes(pd.DataFrame({text: [text]}))
    except InputError as error:
        assert ".csv" in str(error) and (len(text) > 16_383 or text.count("_x0") > 1)
    else:
        sheet = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(
            0, load_merged_cells=False
        )
        assert sheet.to_python() == [[text], [text]]
