"""The cells of each format's rows, column by column, for one block of a selection."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, product
from operator import itemgetter
from typing import Any

import msgspec
import polars as pl
from msgspec.structs import replace
from polars import col

from prefdesk.errors import InputError
from prefdesk.records.codec import short
from prefdesk.records.types import Judgment, Message, Prompt, Response
from prefdesk.records.verdict import Order, inverse, to_places
from prefdesk.release.blocks import Block
from prefdesk.release.formats.catalog import columns, slice_columns
from prefdesk.release.formats.judgments import judgment_rows, note_of, vote_rows
from prefdesk.release.formats.messages import Json, chat, openai_chat, sharegpt, transcript
from prefdesk.release.select.candidates import GOOD, IDENTICAL, TIE, WON
from prefdesk.release.select.filters import of
from prefdesk.release.select.selection import Selection
from prefdesk.stats.rankings import rank_from_pairs
from prefdesk.study.items.answers import by_place, lettered
from prefdesk.study.tables.listed import as_listed
from prefdesk.study.tables.source import lookup
from prefdesk.study.tables.stored import order_of

Values = pl.Series | list[Any]
Cells = dict[str, Values]
_Made = tuple[pl.DataFrame, Cells]
"""A row for each one of the format, with its `item` and plain columns; and the columns made of records."""
_ASSISTANT = "\n\nAssistant:"


class RowBuilder:
    """One method per format. With `uniform`, a column holds strings or lists of messages, but never both."""

    def __init__(self, selection: Selection, uniform: bool) -> None:
        self.selection, self.columns, self._uniform = selection, columns(selection), uniform
        self._tables, self._allowed, self._outline = selection.tables, selection.allowed, selection.outline
        self._strings, self._slices = selection.options.strings, slice_columns(selection)

    def cells(self, block: Block) -> dict[str, Cells]:
        """The selection's rows on the block's items, by split."""
        if not len(kept := block.part_of(self.selection.kept)):
            return {}
        splits, cells = self._cells(block, kept)
        places = {split: (splits == split).arg_true() for split in splits.unique()}
        if len(places) == 1:
            return dict.fromkeys(places, cells)
        return {
            split: {name: _taken(each, at) for name, each in cells.items()} for split, at in places.items()
        }

    def _cells(self, block: Block, kept: pl.DataFrame) -> tuple[pl.Series, Cells]:
        try:
            rows, cells = getattr(self, self.selection.options.format)(block, kept)
        except (msgspec.DecodeError, RecursionError) as error:
            for of_one in kept.partition_by("item") if kept["item"].n_unique() > 1 else ():
                self._cells(block, of_one)
            item = short(self._tables.items["id"][kept["item"][0]])
            raise InputError(
                f"The tools or tool calls of the item {item} are not valid ({error}). Exclude it."
            ) from error
        items = self.selection.items[self.selection.items["item"].search_sorted(rows["item"])]
        found: Cells = rows.to_dict() | {"item": items["id"], "weight": items["weight"]} | cells
        found["model_labelled"] = rows["decided_by"] == "model"
        for column, name in self._slices.items():
            found[column] = self._allowed.slice(name, rows["item"]).fill_null("")
        if "source-ids" in self._allowed.extras:
            named = self._allowed.source_ids(rows["item"].unique())
            found["source_id"] = [named.get(item, "") for item in rows["item"].to_list()]
        return items["split"], {column.name: found[column.name] for column in self.columns}

    def dpo(self, block: Block, rows: pl.DataFrame) -> _Made:
        chosen, rejected = (list(map(self._answer, side)) for side in _sides(block, rows))
        return rows, self._asked(block, rows) | {"chosen": chosen, "rejected": rejected}

    def reward(self, block: Block, rows: pl.DataFrame) -> _Made:
        return self.dpo(block, rows.with_columns(margin="strength"))

    def kto(self, block: Block, rows: pl.DataFrame) -> _Made:
        completions = list(map(self._answer, block.responses_at(rows["first"].to_list())))
        cells: Cells = {"completion": completions, "label": rows["outcome"] == GOOD}
        return rows, self._asked(block, rows) | cells

    def ranking(self, block: Block, rows: pl.DataFrame) -> _Made:
        """The responses from best to worst. The row's own figures are those of its weakest pair."""
        start, size = (of(self._tables.items[name], "item") for name in ("first_response", "size"))
        pairs = rows.select(
            "item", col("first", "second") - start, "strength", "confidence", start=start, size=size
        )
        cells: dict[str, list[Any]] = {"responses": [], "ranks": [], "pairs": []}
        for (_, first, count), own in groupby(pairs.iter_rows(), itemgetter(0, 5, 6)):
            decided = [each[1:5] for each in own]
            ranks, is_founded = _ranks(tuple([each[:2] for each in decided]), count)
            order = tuple(sorted(range(count), key=[rank or count + 1 for rank in ranks].__getitem__))
            place = inverse(order)
            placed = sorted((place[better], place[worse], *figures) for better, worse, *figures in decided)
            responses = block.responses_at([first + index for index in order])
            cells["responses"].append(list(map(self._answer, responses)))
            cells["ranks"].append(to_places(ranks, order) if is_founded else ())
            names = "chosen", "rejected", "margin", "confidence"
            cells["pairs"].append([dict(zip(names, each, strict=True)) for each in placed])
        weakness = "item", col("decided_by") != "model", "confidence", "agreement"
        weakest = rows.sort(weakness, maintain_order=True).filter(col("item").is_first_distinct())
        return weakest, self._asked(block, weakest) | cells

    def llamafactory(self, block: Block, rows: pl.DataFrame) -> _Made:
        prompts = block.prompts_of(rows["item"])
        chosen, rejected = ([sharegpt(each.messages[0]) for each in side] for side in _sides(block, rows))
        return rows, {
            "conversations": [[sharegpt(t) for t in each.messages if t.role != "system"] for each in prompts],
            "system": [each.messages[0].content * (each.messages[0].role == "system") for each in prompts],
            "tools": [each.tools for each in prompts],
            "chosen": chosen,
            "rejected": rejected,
        }

    def openai(self, block: Block, rows: pl.DataFrame) -> _Made:
        asked = [
            {"messages": openai_chat(each.messages)}
            | ({"tools": msgspec.json.decode(each.tools)} if each.tools else {})
            for each in block.prompts_of(rows["item"])
        ]
        chosen, rejected = ([openai_chat(each.messages) for each in side] for side in _sides(block, rows))
        return rows, {"input": asked, "preferred_output": chosen, "non_preferred_output": rejected}

    def sft(self, block: Block, kept: pl.DataFrame) -> _Made:
        rows, completions = judgment_rows(self.selection, block, kept), []
        for number, answer, start in rows.select("judgment", "answer", "first_response").iter_rows():
            note = note_of(self._allowed, block, number)
            rewritten = start + self._tables.answers[answer].responses[note.rewritten or 0]
            *earlier, last = block.responses[rewritten][1].messages
            completions.append(self._answer(Response((*earlier, replace(last, content=note.rewrite)))))
        return rows, self._asked(block, rows) | {"completion": completions}

    def critique(self, block: Block, kept: pl.DataFrame) -> _Made:
        """The responses stand as the annotator saw them, because that is what "A" in a rationale means."""
        rows, made = judgment_rows(self.selection, block, kept), []
        for number, answer, start, listed in rows[
            "judgment", "answer", "first_response", "listed"
        ].iter_rows():
            judgment, said = block.judgments[number][1], self._tables.answers[answer]
            order = said.shown or lettered(said.responses, order_of(listed))[0]
            responses = block.responses_at([start + said.responses[index] for index in order])
            seen = judgment.placed(order)
            made.append(
                msgspec.structs.asdict(seen.verdict)
                | {"responses": list(map(self._answer, responses)), "spans": _spans(seen, responses)}
                | {"rationale": note_of(self._allowed, block, number).rationale}
            )
        return rows, self._asked(block, rows) | {name: [each[name] for each in made] for name in made[0]}

    def consensus(self, block: Block, kept: pl.DataFrame) -> _Made:
        index = self._tables.responses["index"]
        rows = as_listed(
            self._tables, kept.with_columns(first=of(index, "first"), second=of(index, "second"))
        )
        won, outcome = col("outcome") == WON, col("outcome").cast(pl.String).replace(IDENTICAL, TIE)
        rows = rows.sort("item", "a", "b").with_columns(
            winner=pl.when(won).then(col("listed").replace_strict({1: "a", -1: "b"})).otherwise(outcome),
            strength=pl.when(won & (col("strength") > 0))
            .then(-col("listed") * col("strength"))
            .otherwise(0.0),
            **{f"model_{side}": of(self._allowed.models, f"response_{side}") for side in "ab"},
        )
        return rows, self._readable(block, rows)

    def votes(self, block: Block, kept: pl.DataFrame) -> _Made:
        rows = vote_rows(self.selection, judgment_rows(self.selection, block, kept))
        made, answers, known = [], self._tables.answers, dict[object, tuple[object, ...]]()
        for number, answer, order, start in rows["judgment", "answer", "order", "first_response"].iter_rows():
            judgment, noted = block.judgments[number][1], self._allowed.extras and number in block.notes
            # Most judgments hold nothing that many others do not.
            unusual = judgment.spans or judgment.ratings or noted
            key = number if unusual else (answer, order, judgment.checked, judgment.read_to_end)
            if key not in known:
                asked, listed = answers[answer].responses, order_of(order)
                seen, note = by_place(judgment, asked, listed), note_of(self._allowed, block, number)
                spans = _spans(seen, block.responses_at([start + index for index in listed]))
                rewritten = None if note.rewritten is None else listed.index(asked[note.rewritten])
                known[key] = (
                    seen.checked,
                    seen.ratings,
                    seen.read_to_end,
                    spans,
                    note.rationale,
                    note.rewrite,
                    rewritten,
                )
            made.append(known[key])
        names = "checked", "ratings", "read_to_end", "spans", "rationale", "rewrite", "rewritten"
        cells: Cells = dict(zip(names, map(list, zip(*made, strict=True)), strict=True))
        return rows.with_columns(judgment="name"), self._readable(block, rows) | cells

    def _asked(self, block: Block, rows: pl.DataFrame) -> Cells:
        prompts = block.prompts_of(rows["item"])
        asked: list[Any]
        if not self._strings:
            asked = [chat(each.messages) for each in prompts]
        elif self._outline.plain:
            asked = [each.messages[0].content for each in prompts]
        else:
            asked = [transcript(each.messages) + _ASSISTANT for each in prompts]
        return {"prompt": asked, "tools": _tools(prompts)}

    def _answer(self, response: Response) -> Any:
        if not self._strings:
            return chat(response.messages)
        if self._outline.plain:
            return response.messages[0].content
        return transcript(response.messages).removeprefix(_ASSISTANT)

    def _readable(self, block: Block, rows: pl.DataFrame) -> Cells:
        """A text that many rows hold is converted once."""
        items, outline = rows["item"].unique(maintain_order=True), self._outline
        prompts, at = block.prompts_of(items), lookup(rows["item"], items)
        cells: Cells = {
            "prompt": _taken(self._texts(prompts, "user", outline.plain_prompts), at),
            "tools": _taken(pl.Series(_tools(prompts), dtype=pl.String), at),
        }
        numbers = pl.concat([rows["response_a"], rows["response_b"]]).drop_nulls().unique()
        texts = self._texts(block.responses_at(numbers.to_list()), "assistant", outline.plain_responses)
        return cells | {
            name: _taken(texts, lookup(rows[name], numbers)) for name in ("response_a", "response_b")
        }

    def _texts(self, records: Sequence[Prompt | Response], role: str, all_plain: bool) -> Values:
        if all_plain:
            return pl.Series([each.messages[0].content for each in records], dtype=pl.String)
        return [
            turns[0].content
            if not self._uniform and len(turns) == 1 and turns[0] == Message(role, turns[0].content)
            else chat(turns)
            for turns in (each.messages for each in records)
        ]


def _taken(values: Values, places: pl.Series) -> Values:
    if isinstance(values, pl.Series):
        return values.gather(places)
    return [None if place is None else values[place] for place in places.to_list()]


def _sides(block: Block, rows: pl.DataFrame) -> list[list[Response]]:
    return [block.responses_at(rows[side].to_list()) for side in ("first", "second")]


def _tools(prompts: list[Prompt]) -> list[str]:
    # TRL decodes this column, and a reader that guesses types cannot do so from nulls.
    return [each.tools or "null" for each in prompts]


@lru_cache(maxsize=4096)
def _ranks(wins: tuple[tuple[int, int], ...], responses: int) -> tuple[Order, bool]:
    """Each response's rank from pairs of winner and loser, and whether those pairs bear all of them out.

    A response that no pair holds has 0.
    """
    winners, losers = zip(*wins, strict=True)
    ranks = rank_from_pairs([0] * len(wins), winners, losers, [-1] * len(wins)).ranks[0].tolist()
    above = set(wins)
    for middle, high, low in product(range(responses), repeat=3):
        if (high, middle) in above and (middle, low) in above:
            above.add((high, low))
    claimed = {
        (high, low) for high, low in product(range(len(ranks)), repeat=2) if 0 < ranks[high] < ranks[low]
    }
    return (*ranks, *[0] * (responses - len(ranks))), claimed <= above


def _spans(judgment: Judgment, responses: Sequence[Response]) -> list[Json]:
    return [
        {
            "response": span.response,
            "message": span.message,
            "start": span.start,
            "end": span.end,
            "good": span.good,
            "label": span.label,
            "text": "".join(turn.content[span.start : span.end] for turn in marked),
        }
        for span in judgment.spans
        for marked in [responses[span.response].messages[span.message : span.message + 1]]
    ]
