"""`predict`: label new rows with a run's saved model."""

from dataclasses import dataclass
from typing import Any

from evaltrack._commands.command import RUN, Command, Reply
from evaltrack._errors import refuse_first
from evaltrack._messages import note
from evaltrack._options.coding import PredictOptions
from evaltrack._options.declare import operand
from evaltrack._options.groups import ReportOptions, TrackerOptions, output_file
from evaltrack._output import write_table
from evaltrack._publishing.outputs import check_outputs, share_files
from evaltrack._tracking import tags
from evaltrack._tracking.store import Store


@dataclass(frozen=True, kw_only=True)
class Predict(Command[Reply], ReportOptions, PredictOptions, TrackerOptions):
    """Label new rows with a run's saved model."""

    word = "predict"
    examples = (
        "predict linear-svm all-documents.xlsx --output labelled.xlsx",
        "predict linear-svm all-documents.xlsx --shares --by year --report shares.html",
        "predict linear-svm all-documents.xlsx --min-accuracy 0.9 --output labelled.xlsx",
        "predict linear-svm all-documents.xlsx --next 200 --output to-code.xlsx",
    )

    run: str = operand(RUN)
    data: Any = operand("the rows to label", names_file=True)
    output: str | None = output_file("Write the rows and their labels here", ".csv", ".xlsx")

    def check(self) -> None:
        reasons = {
            "--by and --same-population go with --shares": not self.shares
            and (self.by or self.same_population),
            "--report and --export show --shares, --regress or --min-accuracy, so give one": (
                (self.report or self.export)
                and not (self.shares or self.regress or self.min_accuracy)
            ),
            "--group, --ordinal and --order go with --regress": not self.regress
            and (self.group or self.is_ordinal),
            "--next and --sample are two sheets, which must stay apart. Write one at a time": (
                self.next and self.sample
            ),
        }
        refuse_first(reasons)
        self.check_questions()

    @property
    def lacks_output(self) -> bool:
        has_other_answer = self.shares or self.regress or self.report or self.export
        return not (self.output or (has_other_answer and not (self.next or self.sample)))

    def perform(self, store: Store) -> Reply:
        from evaltrack._data.sources import source_name
        from evaltrack._predicting.asking import ask
        from evaltrack._predicting.coder import Coder, check_study
        from evaltrack._predicting.sheet import labelled_rows
        from evaltrack._report.corpus import CorpusReport
        from evaltrack._stored.past import record_handout
        from evaltrack._tracking.registry import require_saved
        from evaltrack._tracking.saved_models import load_model

        run, record = store.load(self.run)
        require_saved(store.tracker, run)
        check_outputs(self, *record.inputs)
        files = share_files(self.by, (self.output, self.report), (self.data, *record.inputs))
        check_study(record, self)
        note(f"Loading the saved model of {run}, which runs its code.")
        model = load_model(store.tracker, run)
        coder = Coder(record, run.tags[tags.SAVED], ask(model, self.data, self, record), self)
        command = self.line(self.data, run.id) + store.address.flags
        found = CorpusReport(coder, list(files.values()), source_name(self.data), command)
        for handout in coder.handouts(found.sheets, run.id):
            record_handout(store.tracker, run, handout)
        confident = found.left.found.confident if found.left else None
        only = found.to_code.positions if found.to_code else None
        table = labelled_rows(self.data, coder, model.labels, confident, only)
        for notice in () if self.questions else found.notices:  # else the summary has them
            note(str(notice))
        write_table(self.output, table)
        for name, own in found.shares.files().items() if found.shares and files else ():
            write_table(files[name], own)
        found.save(self.report)
        summary = found.summary() if self.questions else ""
        return Reply(found.document(), summary, table, self.output, found)
