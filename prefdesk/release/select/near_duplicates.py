"""Finds texts that are nearly the same, in any script, in time that grows in step with their size.

MinHash (Broder, 1997) over runs of six UTF-8 bytes, which are six Latin letters or two Chinese characters.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.intp]
Sketches = NDArray[np.uint16]

SIMILAR = 0.6
"""The share of their runs that two texts must have in common (Jaccard)."""

_RUN_BYTES = 6
_BIN_BITS = 7
_BINS = 1 << _BIN_BITS
_VALUE_BITS = 32 - _BIN_BITS
_EMPTY = np.iinfo(np.uint32).max
_BATCH_BYTES = 1 << 17
_BATCH_TEXTS = 2048
_COMPARED_AT_ONCE = 20_000
_NOT_A_LETTER = re.compile(r"[\W_]+")
_ASCII_NON_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())


def letters_of(text: str) -> bytes:
    """A text without regard to case, width, spacing or punctuation, unless it has nothing else."""
    if text.isascii():
        letters = text.encode().lower().translate(None, _ASCII_NON_LETTERS)
    else:
        letters = _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", text).casefold()).encode()
    return letters or "".join(text.split()).encode()


class Components:
    """Numbers from 0, joined into groups. Each is labelled with the least number of its group."""

    def __init__(self, size: int) -> None:
        self.label: Numbers = np.arange(size)

    def join(self, left: Numbers, right: Numbers) -> None:
        while (apart := self.label[left] != self.label[right]).any():
            left, right = self.label[left[apart]], self.label[right[apart]]
            np.minimum.at(self.label, np.maximum(left, right), np.minimum(left, right))
            while not np.array_equal(above := self.label[self.label], self.label):
                self.label = above


def similar_groups(texts: Iterable[bytes]) -> Numbers:
    """For each text, the position of the first that it resembles, directly or through others."""
    rows = chain.from_iterable(map(_sketch, _batches(texts)))
    sketches: Sketches = np.fromiter(rows, f"({_BINS},)u2")
    groups = Components(len(sketches))
    # Four neighbouring bins form a band, which is read as one number.
    for band in sketches.view(np.uint64).T:
        order = np.argsort(band, kind="stable")
        keys = band[order]
        again = np.flatnonzero(keys[1:] == keys[:-1]) + 1
        # Texts that share a band meet only the first of them and their neighbour, which keeps this linear.
        for others in (np.searchsorted(keys, keys[again]), again - 1):
            _join_similar(groups, sketches, order[again], order[others])
    return groups.label


def _join_similar(groups: Components, sketches: Sketches, left: Numbers, right: Numbers) -> None:
    apart = groups.label[left] != groups.label[right]
    left, right = left[apart], right[apart]
    similar = np.zeros(len(left), bool)
    for start in range(0, len(left), _COMPARED_AT_ONCE):
        some = slice(start, start + _COMPARED_AT_ONCE)
        shared = (sketches[left[some]] == sketches[right[some]]).sum(axis=1, dtype=np.uint8)
        similar[some] = shared >= SIMILAR * _BINS
    groups.join(left[similar], right[similar])


def _batches(texts: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for text in texts:
        batch.append(text.ljust(_RUN_BYTES))
        size += len(text)
        if size >= _BATCH_BYTES or len(batch) == _BATCH_TEXTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _sketch(texts: list[bytes]) -> Sketches:
    """Each run falls into one bin, which keeps the least. Runs move on until their text has no bin empty."""
    owner, hashes = _hashed_runs(texts)
    place = (hashes >> (64 - _BIN_BITS)).astype(np.uint8)
    # An odd stride visits every bin before it returns.
    stride = (hashes >> 40).astype(np.uint8) | 1
    value = hashes.astype(np.uint32) | 1
    least = np.full((len(texts), _BINS), _EMPTY, np.uint32)
    for step in range(_BINS):
        ranked = (value >> _BIN_BITS) | (step << _VALUE_BITS)
        np.minimum.at(least.reshape(-1), owner * _BINS + (place & (_BINS - 1)), ranked)
        unfilled = (least.max(axis=1) == _EMPTY)[owner]
        if not unfilled.any():
            break
        owner, stride = owner[unfilled], stride[unfilled]
        place, value = place[unfilled] + stride, value[unfilled] * np.uint32(0x9E3779B1)
    return least.astype(np.uint16)


def _hashed_runs(texts: list[bytes]) -> tuple[Numbers, NDArray[np.uint64]]:
    lengths = np.array([len(text) for text in texts])
    joined = b"".join([*texts, bytes(8)])
    at_every_byte: NDArray[np.uint64] = np.ndarray((len(joined) - 8,), "<u8", joined, strides=(1,))
    inside = np.ones(len(at_every_byte), bool)
    inside[np.cumsum(lengths)[:, None] - np.arange(1, _RUN_BYTES)] = False
    hashes: NDArray[np.uint64] = at_every_byte[inside] << np.uint64(64 - 8 * _RUN_BYTES)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        hashes ^= hashes >> 29
        hashes *= np.uint64(multiplier)
    hashes ^= hashes >> 32
    return np.repeat(np.arange(len(texts)), lengths - (_RUN_BYTES - 1)), hashes
