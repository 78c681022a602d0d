"""Judge blinded model responses, merge the votes, measure agreement and publish the data.

These names are the Python API. Each loads on first use, so that importing prefdesk costs nothing.
"""

from importlib import import_module
from typing import Any

from prefdesk.version import VERSION

__version__ = VERSION

_API = {
    "PrefdeskError": "errors.PrefdeskError",
    "Study": "study.study.Study",
    "info": "study.summary.info",
    "verify": "study.verification.verify_pack",
    "find_item": "study.item_lookup.find_item",
    "trace": "study.trace.trace",
    "load_rubric": "study.rubrics.load_rubric",
    "add_rubric": "study.rubrics.add_rubric",
    "ImportOptions": "options.imports.ImportOptions",
    "take_in": "intake.importing.take_in",
    "Request": "options.rounds.Request",
    "plan_round": "rounds.planning.plan_round",
    "issue_round": "rounds.issuing.issue_round",
    "consensus": "aggregation.consensus.consensus",
    "report": "reporting.report.report_on",
    "ExportOptions": "options.exports.ExportOptions",
    "export": "release.export.export",
    "check_gates": "release.publish.gates.check_gates",
    "Destination": "release.publish.hub.Destination",
    "draft_release": "release.publish.draft.draft_release",
    "write_draft": "release.publish.draft.write_draft",
    "publish": "release.publish.draft.publish",
}
__all__ = list(_API)


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module 'prefdesk' has no attribute {name!r}")
    module, _, attribute = _API[name].rpartition(".")
    return getattr(import_module(f"prefdesk.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
