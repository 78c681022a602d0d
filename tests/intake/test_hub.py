import pytest

from tests.support.hub import serve
from tests.support.tables import imported, refusal, votes, write


@pytest.fixture
def hub(tmp_path, monkeypatch):
    yield from serve(tmp_path / "hf", monkeypatch)


def shard(tmp_path, chosen):
    return write(
        tmp_path / "shard.parquet", [{"prompt": "p", "chosen": chosen, "rejected": "no"}]
    ).read_bytes()


def test_a_dataset_by_name_takes_all_shards_of_one_split(tmp_path, pack, hub):
    names = ["train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001"]
    hub.add(
        "lab/votes", {f"data/{name}.parquet": shard(tmp_path, name) for name in names} | {"README.md": b"Hi"}
    )
    assert "data/test, data/train. To choose one, add --split" in refusal(pack, "lab/votes")
    assert imported(pack, "lab/votes", "--split", "train")["read"] == 2
    imported(pack, f"hf://datasets/lab/votes/data/{names[2]}.parquet")
    assert [choice for _, choice in votes(pack)] == sorted(names)


def test_what_the_hub_cannot_give_is_named(tmp_path, pack, hub):
    assert "no such dataset" in refusal(pack, "lab/nothing")
    hub.add("lab/votes", {"train.parquet": shard(tmp_path, "yes")})
    hub.faults["info"] = 500
    assert "answered 500" in refusal(pack, "hf:lab/votes")


def test_a_mistyped_path_is_not_taken_for_a_dataset(pack, hub):
    assert "There is no file" in refusal(pack, "lab/votes.csv")
