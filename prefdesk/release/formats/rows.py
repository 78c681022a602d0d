"""The format's own cells of each row, from one item's picks and texts."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from prefdesk.records.codec import canonical
from prefdesk.records.types import Message, Note, Response, Span
from prefdesk.records.verdict import Order, inverse, to_places
from prefdesk.release.formats.messages import Json, chat, openai_chat, sharegpt, transcript
from prefdesk.release.select.candidates import GOOD, IDENTICAL, TIE, WON, Pick
from prefdesk.release.select.selection import Selection
from prefdesk.stats.rankings import rank_from_pairs
from prefdesk.study.ledger import Entry
from prefdesk.study.study import Content

Rows = Iterator[tuple[Pick, Json]]
_ASSISTANT = "\n\nAssistant:"
_NO_NOTE = Note("")
_SIDES = {-1: "a", 0: "tie", 1: "b"}


class RowBuilder:
    """One method per format. With `uniform`, a column holds strings or lists of messages, but never both."""

    def __init__(self, selection: Selection, uniform: bool) -> None:
        self.study, self.allowed, self.options = selection.study, selection.allowed, selection.options
        self._outline = selection.outline
        self._uniform = uniform
        self._who = {id_: self.allowed.who(sitting) for id_, sitting in self.study.sittings.items()}
        self._vendor = cache(self.allowed.vendor)

    def dpo(self, picks: list[Pick], content: Content) -> Rows:
        for pick in picks:
            chosen, rejected = map(self._answer, self._pair(pick, content))
            yield pick, self._asked(content) | {"chosen": chosen, "rejected": rejected}

    def reward(self, picks: list[Pick], content: Content) -> Rows:
        return ((pick, row | {"margin": pick.strength}) for pick, row in self.dpo(picks, content))

    def kto(self, picks: list[Pick], content: Content) -> Rows:
        for pick in picks:
            completion = self._answer(content.responses[pick.first])
            yield pick, self._asked(content) | {"completion": completion, "label": pick.outcome == GOOD}

    def ranking(self, picks: list[Pick], content: Content) -> Rows:
        """The responses from best to worst. The row's own figures are those of its weakest pair."""
        size = len(content.responses)
        ranks = _ranks(tuple([(pick.first, pick.second) for pick in picks]), size)
        order = tuple(sorted(range(size), key=lambda index: ranks[index] or size + 1))
        place = inverse(order)
        pairs = [
            {
                "chosen": place[p.first],
                "rejected": place[p.second],
                "margin": p.strength,
                "confidence": p.confidence,
            }
            for p in sorted(picks, key=lambda pick: (place[pick.first], place[pick.second]))
        ]
        responses = [self._answer(response) for response in to_places(content.responses, order)]
        weakest = min(picks, key=lambda pick: (pick.decided_by != "model", pick.confidence, pick.agreement))
        cells = {"responses": responses, "ranks": list(to_places(ranks, order)), "pairs": pairs}
        yield weakest, self._asked(content) | cells

    def llamafactory(self, picks: list[Pick], content: Content) -> Rows:
        messages = content.prompt.messages
        asked = {
            "conversations": [sharegpt(turn) for turn in messages if turn.role != "system"],
            "system": messages[0].content if messages[0].role == "system" else "",
            "tools": content.prompt.tools,
        }
        for pick in picks:
            chosen, rejected = (sharegpt(response.messages[0]) for response in self._pair(pick, content))
            yield pick, asked | {"chosen": chosen, "rejected": rejected}

    def openai(self, picks: list[Pick], content: Content) -> Rows:
        asked: Json = {"messages": openai_chat(content.prompt.messages)}
        if content.prompt.tools:
            asked["tools"] = msgspec.json.decode(content.prompt.tools)
        for pick in picks:
            chosen, rejected = (openai_chat(response.messages) for response in self._pair(pick, content))
            yield pick, {"input": asked, "preferred_output": chosen, "non_preferred_output": rejected}

    def sft(self, picks: list[Pick], content: Content) -> Rows:
        for pick, entry, note in self._judgments(picks):
            original = content.responses[min(note.rewritten or 0, len(content.responses) - 1)]
            *earlier, last = original.messages
            completion = self._answer(Response((*earlier, replace(last, content=note.rewrite))))
            cells = {"completion": completion, "annotator": self._who[entry.judgment.sitting]}
            yield pick, self._asked(content) | cells

    def critique(self, picks: list[Pick], content: Content) -> Rows:
        """The responses stand as the annotator saw them, because that is what "A" in a rationale means."""
        for pick, entry, note in self._judgments(picks):
            listing = self.study.listings.get(entry.listing)
            order = entry.judgment.shown or (listing.order if listing else self.study.listed_order(pick.item))
            verdict = entry.judgment.verdict.placed(order)
            cells = {
                "responses": [self._answer(response) for response in to_places(content.responses, order)],
                "strength": verdict.strength,
                "ranks": list(verdict.ranks),
                "best": verdict.best,
                "good": verdict.good,
                "abstain": verdict.abstain,
                "rationale": note.rationale,
                "spans": _spans(entry, content, order),
                "annotator": self._who[entry.judgment.sitting],
            }
            yield pick, self._asked(content) | cells

    def consensus(self, picks: list[Pick], content: Content) -> Rows:
        place = inverse(self.study.listed_order(picks[0].item))
        for pick in sorted(picks, key=lambda pick: sorted((place[pick.first], place[pick.second]))):
            a, b = sorted((pick.first, pick.second), key=place.__getitem__)
            side = "a" if a == pick.first else "b"
            winner = {WON: side, IDENTICAL: TIE}.get(pick.outcome, pick.outcome)
            strength = pick.strength * {"a": -1, "b": 1}.get(winner, 0) + 0.0
            shown = self._readable(content, content.responses[a], content.responses[b])
            yield pick, shown | {"a": place[a], "b": place[b], "winner": winner, "strength": strength}

    def votes(self, picks: list[Pick], content: Content) -> Rows:
        """A row for each pair that a judgment implies, or one row if it implies none."""
        item = picks[0].item
        order = self.study.listed_order(item)
        responses = to_places(content.responses, order)
        for number, (pick, entry, note) in enumerate(self._judgments(picks), 1):
            cells = {"judgment": f"{item[:16]}-{number}"} | self._judgment_cells(entry, note, content, order)
            implied = entry.judgment.verdict.placed(order).pairs(len(order))
            for a, b, strength in implied:
                shown = self._readable(content, responses[a], responses[b])
                winner = _SIDES[(strength > 0) - (strength < 0)]
                yield pick, cells | shown | {"a": a, "b": b, "winner": winner, "strength": strength}
            if not implied:
                few = responses if len(responses) <= 2 else ()
                places = dict(zip("ab", [*range(len(few)), None, None], strict=False))
                yield pick, cells | self._readable(content, *few) | places | {"winner": "", "strength": None}

    def _judgment_cells(self, entry: Entry, note: Note, content: Content, order: Order) -> Json:
        judgment, sitting = entry.judgment, entry.sitting
        verdict, place = judgment.verdict.placed(order), inverse(order)
        rubric = self.study.rubrics.get(sitting.rubric)
        return {
            "annotator": self._who[judgment.sitting],
            "vendor": self._vendor(sitting.vendor),
            "standing": entry.standing,
            "round": entry.round,
            "purpose": entry.purpose,
            "rubric": rubric.version if rubric else 0,
            "scale": sitting.points,
            "both_bad": verdict.both_bad,
            "ranks": list(verdict.ranks),
            "best": verdict.best,
            "good": verdict.good,
            "abstain": verdict.abstain,
            "checked": [list(keys) for keys in to_places(judgment.checked, order)],
            "ratings": list(to_places(judgment.ratings, order)),
            "confidence": judgment.confidence,
            "spans": _spans(entry, content, order),
            "shown": [place[index] for index in judgment.shown],
            "read_to_end": list(to_places(judgment.read_to_end, order)),
            "seconds": judgment.active_ms / 1000,
            "rationale": note.rationale,
            "rewrite": note.rewrite,
            "rewritten": order.index(note.rewritten) if note.rewritten in order else None,
        }

    def _judgments(self, picks: list[Pick]) -> list[tuple[Pick, Entry, Note]]:
        """Ordered by what the rows show, since an order by id could tell who is who."""
        given = [(pick, pick.entry) for pick in picks if pick.entry]
        wanted = [entry.judgment.note for _, entry in given if entry.judgment.note]
        notes = self.study.pack.get_many(wanted, Note) if wanted and self.allowed.extras else {}
        found = [(p, e, self.allowed.note(notes.get(e.judgment.note, _NO_NOTE))) for p, e in given]
        who = self._who
        if len({who[entry.judgment.sitting] for _, entry in given}) == len(given):
            return sorted(found, key=lambda each: who[each[1].judgment.sitting])
        return sorted(found, key=lambda each: (who[each[1].judgment.sitting], _substance(each[1], each[2])))

    def _pair(self, pick: Pick, content: Content) -> tuple[Response, Response]:
        rivals = self.study.content(pick.rival) if pick.rival else content
        return content.responses[pick.first], rivals.responses[pick.second]

    def _asked(self, content: Content) -> Json:
        # TRL decodes this column, and a reader that guesses types cannot do so from nulls.
        cells: Json = {"tools": content.prompt.tools or "null"} if self._outline.tools else {}
        messages = content.prompt.messages
        if not self.options.strings:
            cells["prompt"] = chat(messages)
        elif self._outline.plain:
            cells["prompt"] = messages[0].content
        else:
            cells["prompt"] = transcript(messages) + _ASSISTANT
        return cells

    def _answer(self, response: Response) -> Any:
        if not self.options.strings:
            return chat(response.messages)
        if self._outline.plain:
            return response.messages[0].content
        return transcript(response.messages).removeprefix(_ASSISTANT)

    def _readable(self, content: Content, a: Response | None = None, b: Response | None = None) -> Json:
        return {
            "prompt": self._text(content.prompt.messages, "user", self._outline.plain_prompts),
            "tools": content.prompt.tools or "null",
            "response_a": a and self._text(a.messages, "assistant", self._outline.plain_responses),
            "response_b": b and self._text(b.messages, "assistant", self._outline.plain_responses),
        }

    def _text(self, messages: Sequence[Message], role: str, all_plain: bool) -> Any:
        plain = all_plain or (
            not self._uniform and len(messages) == 1 and messages[0] == Message(role, messages[0].content)
        )
        return messages[0].content if plain else chat(messages)


@lru_cache(maxsize=4096)
def _ranks(wins: tuple[tuple[int, int], ...], responses: int) -> tuple[int, ...]:
    """Each response's rank from pairs of winner and loser; 0 where no pair holds it."""
    winners, losers = zip(*wins, strict=True)
    ranks = rank_from_pairs([0] * len(wins), winners, losers, [-1] * len(wins)).ranks[0].tolist()
    return (*ranks, *[0] * (responses - len(ranks)))


def _substance(entry: Entry, note: Note) -> bytes:
    answer = replace(
        entry.judgment, sitting="", task="", counter=0, occurrence=0, note="", time=0, supersedes=""
    )
    setting = entry.round, entry.standing, entry.purpose, entry.sitting.by, entry.sitting.points
    return canonical([setting, answer, note])


def _marked(span: Span, response: Response) -> str:
    there = span.message < len(response.messages)
    return response.messages[span.message].content[span.start : span.end] if there else ""


def _spans(entry: Entry, content: Content, order: Order) -> list[Json]:
    return [
        {
            "response": order.index(span.response),
            "message": span.message,
            "start": span.start,
            "end": span.end,
            "good": span.good,
            "label": span.label,
            "text": _marked(span, content.responses[span.response]),
        }
        for span in entry.judgment.spans
    ]
