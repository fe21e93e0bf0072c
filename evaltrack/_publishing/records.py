"""Log records that were not made by a study's fits, under a study run of their own."""

import dataclasses
from collections.abc import Mapping, Sequence

from evaltrack._comparison.assessment import Assessment
from evaltrack._publishing import layout
from evaltrack._record.parquet import write_splits
from evaltrack._record.record import Record
from evaltrack._tracking import tags
from evaltrack._tracking.lineage import data_tags
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.writer import Writer


def write_records(
    writer: Writer,
    title: str,
    records: Sequence[Record],
    test: str | None = None,
    adopt: str | None = None,
    own_tags: Mapping[str, Mapping[str, str]] | None = None,
) -> list[StoredRun]:
    """The study's run, whose key is "study", stays open for the comparison."""
    data, splits = records[0].data, records[0].splits
    shared, splits_file = data_tags(data, splits), write_splits(splits)
    writer.open("study", title, shared | {tags.KIND: "study"}, adopt=adopt)
    for number, record in enumerate(records):
        own = shared | tags.of_model(record.name, record.config, record.baseline)
        own |= (own_tags or {}).get(record.name, {})
        writer.open(f"model-{number}", record.name, own, {tags.STUDY: "study"}, data)
        if run := writer.run(f"model-{number}"):  # its page links to its study
            record = dataclasses.replace(record, origin=run.origin)
        content = layout.model_content(Assessment(record, test=test), None, splits_file)
        writer.write(f"model-{number}", content)
    writer.drain()
    if writer.error:
        raise writer.error
    return [run for number in range(len(records)) if (run := writer.run(f"model-{number}"))]
