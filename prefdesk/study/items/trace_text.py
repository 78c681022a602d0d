"""An item's lineage as titled lines of plain text."""

from collections.abc import Iterator, Sequence

from prefdesk.records.codec import short
from prefdesk.records.types import Generator, Message
from prefdesk.records.words import letter
from prefdesk.study.decisions.history import Decided
from prefdesk.study.items.trace import Trace, TracedJudgment, TracedListing, TracedRelease
from prefdesk.study.tables.judgments import STANDINGS
from prefdesk.study.tables.status import STATUSES
from prefdesk.wording import excerpt, listed


def trace_text(trace: Trace) -> list[tuple[str, list[str]]]:
    texts = [f"{letter(at)}: {_last_turn(messages)}" for at, messages in enumerate(trace.responses)]
    overlaps = [_joined(short(item), source_id) for item, source_id in trace.overlaps.items()]
    status = [] if trace.status == "open" else [f"status: {STATUSES[trace.status]}"]
    return [
        (f"Item {trace.item}", [f"prompt: {_last_turn(trace.prompt)}", *texts, *status]),
        ("Sources", [line for listing in trace.listings for line in _listing(listing)]),
        *(
            [("Items that share a pair with it, whose votes on that pair count here too", overlaps)]
            if overlaps
            else []
        ),
        ("Judgments", [line for judgment in trace.judgments for line in _judgment(judgment)]),
        ("Decisions", [decided_text(decided) for decided in trace.decisions]),
        ("Releases", [_release(release) for release in trace.releases]),
    ]


def decided_text(decided: Decided) -> str:
    facts = _joined(decided.reason, decided.who, decided.time, "" if decided.current else "superseded")
    return f"{short(decided.id)} {decided.kind}: {decided.what}" + (f" · {facts}" if facts else "")


def _joined(*facts: object) -> str:
    return " · ".join(str(fact) for fact in facts if fact)


def _last_turn(messages: Sequence[Message]) -> str:
    last = excerpt(messages[-1].content or messages[-1].tool_calls) if messages else ""
    return (f"({len(messages)} turns) " if len(messages) > 1 else "") + (last or "(empty)")


def _generator(generator: Generator) -> str:
    seed = "" if generator.seed is None else f"seed {generator.seed}"
    return _joined(
        generator.model, generator.checkpoint, excerpt(generator.template, 40), generator.decoding, seed
    )


def _listing(listing: TracedListing) -> Iterator[str]:
    yield _joined(listing.source_id and f"id {listing.source_id}", f"listed as {listing.order}")
    for file in listing.files:
        rows = f"row{'s' * (len(file.rows) > 1)} {listed(map(str, file.rows), 8)}"
        yield "  " + _joined(
            f"from {file.delivery}", f"SHA-256 {short(file.file)}", rows, file.replaced and "replaced"
        )
    for at, generator in enumerate(listing.generators):
        if generator:
            details = listing.details and excerpt(listing.details[at])
            yield f"  {letter(at)} by {_joined(_generator(generator), details)}"
    if listing.scores:
        yield "  scores " + ", ".join(f"{letter(at)} {score}" for at, score in enumerate(listing.scores))
    if listing.slices:
        yield "  " + listed(f"{name}={excerpt(value, 40)}" for name, value in listing.slices.items())


def _judgment(judgment: TracedJudgment) -> Iterator[str]:
    who = judgment.annotator + (f" ({judgment.by})" if judgment.by != "person" else "")
    yield _joined(f"{who}: {judgment.answer}", STANDINGS[judgment.standing])
    yield "  " + _joined(
        short(judgment.id),
        judgment.revises and f"revises {short(judgment.revises)}",
        judgment.shown and f"shown as {judgment.shown}",
        judgment.round and f"round {judgment.round}",
        judgment.purpose != "first" and judgment.purpose,
        judgment.rubric,
        judgment.time,
        judgment.seconds and f"{judgment.seconds:.0f} s",
        judgment.delivery and f"in {judgment.delivery}" + (f", row {judgment.row}" if judgment.row else ""),
    )
    marks = [f"{letter(at)} {key}" for at, keys in enumerate(judgment.checked) for key in keys]
    marks += [
        f"{letter(at)} {key} {n}" for at, rated in enumerate(judgment.ratings) for key, n in rated.items()
    ]
    marks += [f"{letter(span.response)}[{span.start}:{span.end}] {span.label}" for span in judgment.spans]
    details = {
        "marks": ", ".join(marks),
        "rationale": excerpt(judgment.rationale),
        "rewrite": excerpt(judgment.rewrite),
        "judge": _joined(judgment.judge and _generator(judgment.judge), excerpt(judgment.method, 60)),
        "output": excerpt(judgment.output),
    }
    yield from (f"  {name}: {text}" for name, text in details.items() if text)


def _release(release: TracedRelease) -> str:
    place = release.repository and f"{release.repository} at {release.tag or short(release.commit)}"
    return _joined(
        f"release {release.number}",
        release.split,
        place or listed(release.files, 4),
        f"from {short(release.digest)}",
    )
