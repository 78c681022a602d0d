"""The one place that decides what may leave the lab, for every format and for the data card."""

import hashlib
import hmac
import re
from collections.abc import Iterable
from functools import cache, cached_property

import polars as pl
from msgspec.structs import replace

from prefdesk.options.exports import ExportOptions
from prefdesk.records.base import Key
from prefdesk.records.rubric import Rubric
from prefdesk.records.types import Generator, Listing, Note, Sitting, folded, model_name
from prefdesk.release.history import releases
from prefdesk.study.tables.core import Tables
from prefdesk.study.tables.items import Slices
from prefdesk.study.tables.slices import STANDARD_SLICES, slice_values
from prefdesk.study.tables.source import least_of
from prefdesk.study.tables.status import TERMS

_PSEUDONYM = re.compile(r"[a-z]+-[0-9a-f]{10}")


class AllowList:
    """A study as outsiders may see it. What no method here returns stays in the lab."""

    def __init__(self, tables: Tables, options: ExportOptions) -> None:
        self._tables, self._study = tables, tables.study
        self._columns = options.columns
        self._names = (*STANDARD_SLICES, *options.columns)
        self._slices = cache(self._public_slices)
        self._values: dict[str, pl.Series] = {}
        implied = {"sft": ["rewrites"], "critique": ["rationales"]}.get(options.format, [])
        self.extras = frozenset([*options.include, *implied])

    @cached_property
    def secret(self) -> str:
        """The key of the pseudonyms: that of the first release, drawn from ids that no release shows."""
        study = self._study
        if earlier := next((release.secret for release in releases(study) if release.secret), ""):
            return earlier
        seeds = [plan.seed for plan in study.plans.values()]
        private = sorted([*study.sittings, *study.deliveries.all, *study.annotators, *seeds])
        return hashlib.sha256("\n".join(["pseudonyms", *private]).encode()).hexdigest()

    def pseudonym(self, kind: str, text: str) -> str:
        """A stable stand-in for a text. One that already is a stand-in passes, so releases can be redone."""
        if not text or (text.startswith(f"{kind}-") and _PSEUDONYM.fullmatch(text)):
            return text
        keyed = hmac.digest(self.secret.encode(), f"{kind}\n{text}".encode(), "sha256")
        return f"{kind}-{keyed.hex()[:10]}"

    def annotator(self, key: Key) -> str:
        """One pseudonym for a person and their aliases; empty for no one in particular."""
        return self.pseudonym("annotator", self._study.rulings.person(key))

    def vendor(self, name: str) -> str:
        return self.pseudonym("vendor", folded(name))

    def text(self, text: str) -> str:
        """A label of the lead's, such as a source, with a pseudonym in place of any vendor that it names."""
        return self._vendors.sub(lambda found: self.vendor(found[0]), text) if self._vendors else text

    def generator(self, generator: Generator) -> Generator:
        return replace(
            generator, model=self.text(generator.model), checkpoint=self.text(generator.checkpoint)
        )

    def who(self, sitting: Sitting) -> str:
        """A person's pseudonym, or the name of the model that judged, which is part of the instrument."""
        if sitting.by == "model" and sitting.generator:
            return self.text(self._study.generators[sitting.generator].model)
        return self.annotator(sitting.annotator)

    def slice(self, name: str, items: pl.Series) -> pl.Series:
        """These items' values, or null."""
        if name not in self._values:
            values = slice_values(self._tables, name)
            known = values.drop_nulls().unique()
            public = pl.Series([self._value(name, each) for each in known], dtype=pl.String)
            self._values[name] = values.replace(known, public).cast(pl.Categorical)
        return self._values[name].gather(items).cast(pl.String)

    def source_ids(self, items: Iterable[int]) -> dict[int, str]:
        """By the number of the item; none unless they were asked for."""
        return self._tables.source_ids(items) if "source-ids" in self.extras else {}

    @cached_property
    def sittings(self) -> pl.DataFrame:
        """For each of `tables.sittings`: `annotator`, `vendor`, the `rubric`'s version and the `scale`."""
        versions, vendor = (
            {id_: each.version for id_, each in self._study.rubrics.items()},
            cache(self.vendor),
        )
        rows = [
            (self.who(each), vendor(each.vendor), versions.get(each.rubric, 0), each.points)
            for each in self._study.sittings.values()
        ]
        schema = {"annotator": pl.String, "vendor": pl.String, "rubric": pl.Int64, "scale": pl.Int64}
        return pl.DataFrame(rows, schema, orient="row")

    @cached_property
    def lineup_models(self) -> pl.DataFrame:
        """The name of the `model` for each `lineup` and `index` that has one."""
        return self._tables.lineup_models.select("lineup", "index", model=self._model_name)

    @cached_property
    def models(self) -> pl.Series:
        """For each response, the model that wrote it; of several the first by name, and empty if unknown."""
        authors = self._tables.authors.select("response", model=self._model_name)
        return least_of(authors["model"], authors["response"], self._tables.responses["response"]).fill_null(
            ""
        )

    def listing(self, listing: Listing) -> Listing:
        return replace(
            listing,
            source_id=listing.source_id if "source-ids" in self.extras else "",
            slices=self._slices(listing.slices),
            details=(),
            conversation=self.pseudonym("conversation", listing.conversation),
        )

    def _public_slices(self, slices: Slices) -> Slices:
        return tuple(
            (name, self._value(name, value)) for name, value in slices if name in self._names + TERMS
        )

    def note(self, note: Note) -> Note:
        """A note without its salt, a judge's raw output, or any text that was not asked for."""
        rationale = note.rationale if "rationales" in self.extras else ""
        if "rewrites" not in self.extras:
            return Note("", rationale)
        return Note("", rationale, note.rewrite, note.rewritten)

    def rubric(self, rubric: Rubric) -> Rubric:
        """A rubric's form and priorities, and its prose only if that was asked for."""
        name = self.text(rubric.name)
        if "guideline" in self.extras:
            return replace(rubric, name=name)
        return Rubric(name, "", rubric.form, priorities=rubric.priorities, version=rubric.version)

    @cached_property
    def _model_name(self) -> pl.Expr:
        names = {id_: model_name(self.generator(each)) for id_, each in self._study.generators.items()}
        return pl.col("generator").replace_strict(names, default=None, return_dtype=pl.String)

    def _value(self, name: str, value: str) -> str:
        return value if name in self._columns else self.text(value)

    @cached_property
    def _vendors(self) -> re.Pattern[str] | None:
        study = self._study
        names = {each.vendor.strip() for each in study.sittings.values()}
        names |= {each.vendor.strip() for each in study.deliveries.all.values()}
        longest_first = sorted(filter(None, names), key=lambda name: (-len(name), name))
        choices = "|".join(map(re.escape, longest_first))
        # A pseudonym may be a vendor's whole name already, and a short name may occur inside one.
        pattern = f"vendor-[0-9a-f]{{10}}|(?<![a-z])(?:{choices})(?![a-z])"
        return re.compile(pattern, re.IGNORECASE) if choices else None
