"""The Python API. `import prefdesk` gives these names."""

from prefdesk.aggregation.consensus import consensus
from prefdesk.api.project import Project, open
from prefdesk.errors import PrefdeskError
from prefdesk.intake.importing import take_in
from prefdesk.options.exports import ExportOptions
from prefdesk.options.imports import ImportOptions
from prefdesk.options.rounds import Request
from prefdesk.release.export import export
from prefdesk.release.publish.draft import draft_release, publish, write_draft
from prefdesk.release.publish.gates import check_gates
from prefdesk.release.publish.hub import Destination
from prefdesk.reporting.report import report_on as report
from prefdesk.rounds.issuing import issue_round
from prefdesk.rounds.planning import plan_round
from prefdesk.study.items.lookup import find_item
from prefdesk.study.items.trace import trace
from prefdesk.study.rubrics import add_rubric, load_rubric
from prefdesk.study.study import Study
from prefdesk.study.summary import info
from prefdesk.study.verification import verify_pack as verify

__all__ = [
    "Destination",
    "ExportOptions",
    "ImportOptions",
    "PrefdeskError",
    "Project",
    "Request",
    "Study",
    "add_rubric",
    "check_gates",
    "consensus",
    "draft_release",
    "export",
    "find_item",
    "info",
    "issue_round",
    "load_rubric",
    "open",
    "plan_round",
    "publish",
    "report",
    "take_in",
    "trace",
    "verify",
    "write_draft",
]
