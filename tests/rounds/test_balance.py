from collections import Counter
from itertools import combinations, pairwise
from math import comb
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefdesk.rounds.dealing import Seats, deal
from prefdesk.rounds.mixing import in_task_order
from prefdesk.rounds.sides import Showing, choose_sides


def names(count):
    return [f"p{n}" for n in range(count)]


def dealt_showings(people, items, overlap, size, rng):
    panels = deal([Seats(overlap)] * items, names(people), Counter(), rng)
    frames = [tuple(rng.sample(range(size), size)) for _ in panels]
    showings = [Showing(who, str(n), frames[n], "first") for n, panel in enumerate(panels) for who in panel]
    choose_sides(showings, {}, rng)
    return showings


def lean(showings):
    return sum(1 if each.shown == each.frame else -1 for each in showings)


@given(st.integers(1, 9), st.lists(st.integers(1, 5), min_size=1, max_size=30), st.integers())
def test_loads_differ_by_one_at_most(people, counts, seed):
    loads = Counter()
    panels = deal([Seats(count) for count in counts], names(people), loads, Random(seed))
    assert [len(set(panel)) for panel in panels] == [min(count, people) for count in counts]
    assert loads == Counter(person for panel in panels for person in panel)
    assert max(loads.values()) - min(loads[person] for person in names(people)) <= 1


@given(st.lists(st.sets(st.sampled_from(names(5)), max_size=5), min_size=1, max_size=25), st.integers())
def test_no_one_gets_an_item_that_they_are_barred_from(barred, seed):
    panels = deal([Seats(2, each) for each in barred], names(5), Counter(), Random(seed))
    for panel, kept_out in zip(panels, barred, strict=True):
        assert len(set(panel) - kept_out) == len(panel) == min(2, 5 - len(kept_out))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("people", "items", "overlap"), [(4, 6, 2), (6, 15, 2), (10, 45, 2), (7, 9, 3), (5, 100, 2), (20, 120, 3)]
)
def test_every_two_people_share_items_where_numbers_allow(people, items, overlap, seed):
    panels = deal([Seats(overlap)] * items, names(people), Counter(), Random(seed))
    shared = Counter(couple for panel in panels for couple in combinations(sorted(panel), 2))
    assert len(shared) == comb(people, 2)
    assert min(shared.values()) == items * comb(overlap, 2) // comb(people, 2)


@given(st.integers(1, 7), st.integers(1, 40), st.integers(1, 5), st.integers())
def test_sides_are_balanced_for_each_person_and_each_item(people, items, overlap, seed):
    showings = dealt_showings(people, items, overlap, 2, Random(seed))
    for person in names(people):
        assert abs(lean(each for each in showings if each.person == person)) <= 1
    for item in range(items):
        assert abs(lean(each for each in showings if each.item == str(item))) <= 1


def test_sides_follow_no_pattern_in_task_order():
    rng = Random(1)
    ordered = in_task_order(dealt_showings(1, 400, 1, 2, rng), 0, rng)
    sides = [each.shown == each.frame for each in ordered]
    assert 160 < sum(a != b for a, b in pairwise(sides)) < 240


def test_a_later_vote_gets_the_side_that_the_item_has_lacked():
    showings = [Showing("ana", str(n), (0, 1), "escalation") for n in range(10)]
    leans = {str(n): 1 if n % 2 else -1 for n in range(10)}
    choose_sides(showings, leans, Random(1))
    assert [each.shown for each in showings] == [(0, 1), (1, 0)] * 5


@pytest.mark.parametrize("size", range(3, 10))
def test_many_responses_take_every_place_about_equally_often(size):
    showings = dealt_showings(4, 360, 3, size, Random(size))
    places = [
        (each, place, each.frame.index(index)) for each in showings for place, index in enumerate(each.shown)
    ]
    assert max(Counter((each.item, place, listed) for each, place, listed in places).values()) == 1
    counts = Counter((each.person, place, listed) for each, place, listed in places)
    # Shuffling each task by itself strays by 15 or more.
    assert max(abs(count - 270 / size) for count in counts.values()) <= 6


def test_the_order_shown_does_not_keep_the_neighbours_as_listed():
    showings = dealt_showings(1, 600, 1, 4, Random(1))
    assert len({tuple(map(each.frame.index, each.shown)) for each in showings}) == 24


@given(st.integers(4, 60), st.integers(2, 9), st.floats(0, 1), st.integers())
def test_repeats_are_swapped_and_far_from_their_first_showing(items, size, share, seed):
    rng, repeats = Random(seed), int(items * share)
    ordered = in_task_order(dealt_showings(1, items, 1, size, rng), repeats, rng)
    first = {each.item: at for at, each in enumerate(ordered) if each.purpose == "first"}
    again = {each.item: at for at, each in enumerate(ordered) if each.purpose == "repeat"}
    assert (len(first), len(again), len(ordered)) == (items, repeats, items + repeats)
    for item, at in again.items():
        assert at - first[item] > (items // 2 if repeats <= items // 2 else 0)
        assert all(a != b for a, b in zip(ordered[at].shown, ordered[first[item]].shown, strict=True))
