"""Finds the words of one conversation that another lacks, in time close to linear."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from prefdesk.app.reading.blocks import MessageField
from prefdesk.app.reading.characters import CJK
from prefdesk.app.reading.conversation import texts
from prefdesk.records.types import Message

EXACT_WORDS = 3000
"""Up to this many words a side, the longest common subsequence is exact. Longer texts are split first."""

_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0980-\u0dff"
# Indentation counts, since it changes what code means. Scripts without spaces go character by character.
_WORD = re.compile(rf"^[ \t]+|(?:[^\W{CJK}\u0e00-\u0eff]|[{_MARKS}])+|\S", re.MULTILINE)


def differences(
    own: Sequence[Message], other: Sequence[Message], *, source: bool = False
) -> Iterator[tuple[MessageField, int, int]]:
    """The ranges of `own` that `other` lacks. Both sides get the same alignment, whichever asks."""
    places, words = _words(own, source)
    _, other_words = _words(other, source)
    if words <= other_words:
        shared = list(_common(words, other_words))
    else:
        shared = [(i, j) for j, i in _common(other_words, words)]
    kept = _without_strays(shared, words, len(other_words))
    for (part, same), group in groupby(range(len(words)), lambda i: (places[i][0], i in kept)):
        if not same:
            indexes = list(group)
            yield part, places[indexes[0]][1], places[indexes[-1]][1] + len(words[indexes[-1]])


def _words(messages: Sequence[Message], source: bool) -> tuple[list[tuple[MessageField, int]], list[str]]:
    places, words = [], []
    for part, text in texts(messages, source=source).items():
        for word in _WORD.finditer(text):
            places.append((part, word.start()))
            words.append(word[0])
    return places, words


def _without_strays(shared: list[tuple[int, int]], words: list[str], other_count: int) -> set[int]:
    """Drop a lone "the" or comma that two unrelated passages happen to share."""
    edges = [(-1, -1), *shared, (len(words), other_count)]
    kept: set[int] = set()
    for _, group in groupby(range(1, len(edges) - 1), lambda n: (edges[n][0] - n, edges[n][1] - n)):
        run = list(group)
        before = max(a - b - 1 for a, b in zip(edges[run[0]], edges[run[0] - 1], strict=True))
        after = max(a - b - 1 for a, b in zip(edges[run[-1] + 1], edges[run[-1]], strict=True))
        if len(run) > 2 or min(before, after) <= len(run):
            kept.update(edges[n][0] for n in run)
    return kept


def _common(a: list[str], b: list[str], a_offset: int = 0, b_offset: int = 0) -> Iterator[tuple[int, int]]:
    """Pairs of indexes of equal words, rising on both sides."""
    if not a or not b:
        return
    if len(a) * len(b) <= EXACT_WORDS**2:
        yield from ((a_offset + i, b_offset + j) for i, j in _longest_common(a, b))
        return
    i, j = _anchor(a, b)
    yield from _common(a[:i], b[:j], a_offset, b_offset)
    yield from _common(a[i:], b[j:], a_offset + i, b_offset + j)


def _anchor(a: list[str], b: list[str]) -> tuple[int, int]:
    """Where to split both: at a phrase near the middle that each has once, or else in half."""
    phrases_a, phrases_b = (list(zip(w, w[1:], w[2:], w[3:], strict=False)) for w in (a, b))
    counts = Counter(phrases_a + phrases_b)
    in_b = {phrase: j for j, phrase in enumerate(phrases_b) if counts[phrase] == 2}
    middle = range(len(a) // 4 + 1, 3 * len(phrases_a) // 4)
    anchors = [(i, in_b[phrases_a[i]]) for i in middle if phrases_a[i] in in_b]
    # The median shift belongs to the bulk of the text, not to a passage that moved.
    anchors.sort(key=lambda anchor: anchor[1] - anchor[0])
    return anchors[len(anchors) // 2] if anchors else (len(a) // 2, len(b) // 2)


def _longest_common(a: list[str], b: list[str]) -> list[tuple[int, int]]:
    """A longest common subsequence, with each row of the usual table held as the bits of one integer.

    Bit `j` of a row is clear where taking in `b[j]` lengthens the subsequence.
    """
    wanted = set(a)
    masks = dict.fromkeys(wanted, 0)
    for j, word in enumerate(b):
        if word in wanted:
            masks[word] |= 1 << j
    full = (1 << len(b)) - 1
    rows = [full]
    for word in a:
        hits = rows[-1] & masks[word]
        rows.append(((rows[-1] + hits) | (rows[-1] - hits)) & full)
    pairs = []
    i, j = len(a), len(b)
    while i and j:
        if a[i - 1] == b[j - 1]:
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif rows[i] >> (j - 1) & 1:
            j -= 1
        else:
            i -= 1
    return pairs[::-1]
