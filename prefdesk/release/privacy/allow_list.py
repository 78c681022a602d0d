"""The one place that decides what may leave the lab, for every format and for the data card."""

import hashlib
import hmac
import re
from functools import cached_property

from msgspec.structs import replace

from prefdesk.options.exports import ExportOptions
from prefdesk.records.base import Id, Key
from prefdesk.records.rubric import Rubric
from prefdesk.records.types import Generator, Listing, Note, Sitting, folded
from prefdesk.release.history import releases
from prefdesk.study.study import Study

STANDARD_SLICES = ("source", "language", "domain", "risk")

ERASED = "erased"
GOLD = "gold"
EXCLUDED = "excluded by the lead"
RESTRICTED = "restricted by licence or consent"
TAKEN_BACK = "taken back by a corrected delivery"

_NO = r"^(no|n|false|0(\.0)?)$"
_WITHHELD = (
    r"\b(restricted|proprietary|confidential|private|internal|all rights reserved"
    r"|(no|non|not|do not)( for| to be)? ?(redistribut|distribut|releas|publi|shar))"
)
_REFUSED = (
    r"^(no|not|none|never|without)\b(?! (required|needed|applicable))"
    r"|\b(denied|declined|refused|revoked|withdrawn|withheld|opt(ed)? out)"
)
# The slices that state an item's terms, each with the values that forbid a release.
_FORBIDDING = {
    "licence": re.compile(f"{_NO}|{_WITHHELD}"),
    "consent": re.compile(f"{_NO}|{_WITHHELD}|{_REFUSED}"),
}
TERMS = tuple(_FORBIDDING)
_PSEUDONYM = re.compile(r"[a-z]+-[0-9a-f]{10}")


class AllowList:
    """A study as outsiders may see it. What no method here returns stays in the lab."""

    def __init__(self, study: Study, options: ExportOptions) -> None:
        self._study = study
        self._columns = options.columns
        self._names = {*STANDARD_SLICES, *options.columns}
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

    def slices(self, item: Id) -> dict[str, str]:
        """An item's standard slices, and the extra columns that were asked for."""
        found = self._study.slices(item)
        return {name: self._value(name, value) for name, value in found.items() if name in self._names}

    def source_id(self, item: Id) -> str:
        if "source-ids" not in self.extras:
            return ""
        return min((listing.source_id for listing in self._study.listings_of.get(item, ())), default="")

    def listing(self, listing: Listing) -> Listing:
        names = self._names.union(TERMS)
        return replace(
            listing,
            source_id=listing.source_id if "source-ids" in self.extras else "",
            slices=tuple((name, self._value(name, value)) for name, value in listing.slices if name in names),
            details=(),
            conversation=self.pseudonym("conversation", listing.conversation),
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

    def barred(self, item: Id) -> str:
        """Why nothing of an item may leave, whatever the options; empty if it may."""
        return self.bars.get(item, "")

    @cached_property
    def bars(self) -> dict[Id, str]:
        study = self._study
        listings = study.listings_of.items()
        terms = {
            pair for _, some in listings for listing in some for pair in listing.slices if pair[0] in TERMS
        }
        forbidding = {pair for pair in terms if _forbids(*pair)}
        found = {
            item: RESTRICTED
            for item, some in (listings if forbidding else ())
            if any(not forbidding.isdisjoint(listing.slices) for listing in some)
        }
        found |= dict.fromkeys(study.rulings.excluded("item"), EXCLUDED)
        found |= dict.fromkeys(study.rulings.gold, GOLD)
        found |= dict.fromkeys(study.taken_back_items, TAKEN_BACK)
        # An item and the pairs that were cut from it give each other's texts and answers away.
        cuts = [listing for listing in study.listings.values() if listing.parent]
        parts = {cut.item: found[cut.parent] for cut in cuts if cut.parent in found}
        wholes = {cut.parent: found[cut.item] for cut in cuts if cut.item in found}
        return wholes | parts | found | dict.fromkeys(study.erased_items, ERASED)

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


def _forbids(term: str, value: str) -> bool:
    return bool(_FORBIDDING[term].search(re.sub(r"[\s_-]+", " ", folded(value))))
