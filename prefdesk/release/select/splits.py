"""Train, validation and test by cluster, so that nothing is tested on what it was trained on."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from hashlib import sha256

import numpy as np

from prefdesk.errors import InputError
from prefdesk.options.exports import SPLITS, ExportOptions
from prefdesk.progress import Progress, silent
from prefdesk.records.base import Id
from prefdesk.records.parts import in_parts
from prefdesk.records.types import Prompt
from prefdesk.release.select.near_duplicates import Components, letters_of, similar_groups
from prefdesk.release.select.text_stats import named_conversations, user_turns
from prefdesk.study.study import Study

BRIDGE = "the prompt ties two released splits together"


def clusters(
    study: Study, items: Iterable[Id], by_source: bool = False, progress: Progress = silent
) -> dict[Id, int]:
    """A number per item, shared by a conversation, a prompt, near-duplicates and on request a source."""
    prompt_of = {item: study.items[item].prompt for item in items}
    number = {prompt: at for at, prompt in enumerate(sorted(set(prompt_of.values())))}
    asked_by: list[int] = []
    similar = similar_groups(_asked(study, number, asked_by, progress))
    askers = np.array(asked_by, np.intp)
    joined = Components(len(number))
    joined.join(askers, askers[similar])
    first: dict[Hashable, int] = {}
    links = [
        (number[prompt], first.setdefault(bond, number[prompt]))
        for item, prompt in prompt_of.items()
        for bond in (*named_conversations(study, item), *(_sources(study, item) if by_source else ()))
    ]
    joined.join(*np.array(links, np.intp).reshape(-1, 2).T)
    label = joined.label.tolist()
    return {item: label[number[prompt]] for item, prompt in prompt_of.items()}


def draw_splits(
    study: Study, cluster_of: Mapping[Id, int], pinned: Mapping[Id, str], options: ExportOptions
) -> dict[Id, str]:
    """Keep each released item where it is, with its cluster, and place the other clusters by a hash.

    Where a cluster has come to span two released splits, its new prompts get none.
    """
    if options.by_source and not any(_sources(study, item) for item in cluster_of):
        raise InputError("No item has a slice called 'source', so there is nothing to split by.")
    released: dict[int, set[str]] = {}
    of_prompt: dict[Id, str] = {}
    for item in sorted(pinned.keys() & cluster_of.keys()):
        released.setdefault(cluster_of[item], set()).add(pinned[item])
        of_prompt[study.items[item].prompt] = pinned[item]
    bridged = {cluster for cluster, splits in released.items() if len(splits) > 1}
    if bridged and options.by_source:
        raise InputError(
            "Earlier releases put one source into several splits. To split by source, draw the splits afresh "
            "(--resplit), and test no model on them that was trained on an earlier release."
        )
    settled = {cluster: min(splits) for cluster, splits in released.items()}
    placed = _place(study, cluster_of, settled, options)
    of = {
        item: of_prompt.get(study.items[item].prompt, "") if cluster in bridged else placed[cluster]
        for item, cluster in cluster_of.items()
    }
    return {item: split for item, split in of.items() if split} | dict(pinned)


def _place(
    study: Study, cluster_of: Mapping[Id, int], settled: dict[int, str], options: ExportOptions
) -> dict[int, str]:
    shares = dict(zip(SPLITS, options.shares or (100, 0, 0), strict=True))
    largest = max(shares, key=shares.__getitem__)
    by_percent = [split for split, share in shares.items() for _ in range(share)]
    sizes = Counter(cluster_of.values())
    lots: dict[int, Id] = {}
    for item, cluster in cluster_of.items():
        prompt = study.items[item].prompt
        if cluster not in settled:
            lots[cluster] = min(lots.get(cluster, prompt), prompt)
    placed = dict(settled)
    drawn = {
        cluster: sha256(f"{options.seed}\n{prompt}".encode()).digest() for cluster, prompt in lots.items()
    }
    for cluster, lot in drawn.items():
        split = by_percent[int.from_bytes(lot[:8]) % 100]
        swamps_it = sizes[cluster] > 1 and sizes[cluster] * 100 > 2 * shares[split] * len(cluster_of)
        placed[cluster] = largest if swamps_it else split
    # With few clusters the draw can miss a split, which then takes the smallest that another can spare.
    held = Counter(placed.values())
    for split in sorted(shares, key=shares.__getitem__, reverse=True):
        if shares[split] and not held[split]:
            spare = [cluster for cluster in drawn if held[placed[cluster]] > 1 or split == largest]
            if spare:
                cluster = min(spare, key=lambda each: (sizes[each], drawn[each]))
                held[placed[cluster]] -= 1
                placed[cluster], held[split] = split, 1
    return placed


def _asked(
    study: Study, prompts: Mapping[Id, int], asked_by: list[int], progress: Progress
) -> Iterator[bytes]:
    """What the user opened with, and all that they said. `asked_by` gets the prompt's number for each."""
    done = 0
    for some in in_parts(list(prompts), 2000):
        progress("Finding near-duplicate prompts", done, len(prompts))
        done += len(some)
        for id_, prompt in sorted(study.pack.get_many(some, Prompt).items()):
            turns = user_turns(prompt)
            for text in dict.fromkeys(("".join(turns[:1]), " ".join(turns))):
                asked_by.append(prompts[id_])
                yield letters_of(text)


def _sources(study: Study, item: Id) -> list[str]:
    listings = study.listings_of.get(item, ())
    return [value for listing in listings for name, value in listing.slices if name == "source" and value]
