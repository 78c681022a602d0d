import pytest

from prefdesk.study.merging.packs import merge_packs
from prefdesk.study.study import Study
from tests.support.records import answer, issue, make_project


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project.prefpack")


@pytest.fixture
def judged(project, tmp_path):
    """The project once ana (on 2 January 2027) and ben (a day later) have each judged its four pairs."""
    day = 86_400_000
    packs = [
        answer(issue(project, name, tmp_path / f"{name}.prefpack"), [1, 2, 3, 4], rationale=why, time=time)
        for name, why, time in [
            ("ana", "ana's private thought", 20820 * day + 1),
            ("ben", "plain", 20821 * day),
        ]
    ]
    with Study.open(project, write=True) as study:
        merge_packs(study, packs)
    return project
