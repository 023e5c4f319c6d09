import os
import tracemalloc

import pytest

from gskill.core.errors import InputError
from gskill.core.tree import File
from gskill.disk.trees import read_tree, remove_folder, write_changes


def test_nothing_is_read_or_written_through_a_link(tmp_path):
    write_changes(
        tmp_path, {"outside/file": File(b"kept"), "in/link": File(b"../outside", link=True)}
    )
    os.mkfifo(tmp_path / "in/pipe")
    assert read_tree(tmp_path / "in").files == {"link": File(b"../outside", link=True)}
    write_changes(tmp_path / "in", {"link/file": None})
    write_changes(tmp_path / "in", {"link/file": File(b"new", executable=True)})
    assert read_tree(tmp_path).files == {
        "in/link/file": File(b"new", executable=True),
        "outside/file": File(b"kept"),
    }


def test_a_skipped_folder_does_not_count_towards_the_limit(tmp_path):
    write_changes(tmp_path, {"big/file": File(b"x" * 100), "small": File(b"x")})
    assert list(read_tree(tmp_path, skip="big/".__eq__, max_bytes=10).files) == ["small"]
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read_tree(tmp_path, max_bytes=10)


def test_an_unsafe_path_stops_the_whole_write(tmp_path):
    with pytest.raises(InputError, match="not a relative path"):
        write_changes(tmp_path / "in", {"fine": File(b""), "../out": File(b"")})
    assert not any(tmp_path.iterdir())


def test_a_read_only_folder_is_removed(tmp_path):
    write_changes(tmp_path, {"a/b/c": File(b"")})
    (tmp_path / "a/b").chmod(0o500)
    remove_folder(tmp_path / "a")
    assert not any(tmp_path.iterdir())


def test_a_missing_folder_is_named_once(tmp_path):
    with pytest.raises(InputError) as caught:
        read_tree(tmp_path / "gone")
    assert str(caught.value).count("gone") == 1


def test_a_tree_past_the_limit_is_refused_before_it_is_in_memory(tmp_path):
    for number in range(20):
        with (tmp_path / f"{number}.bin").open("wb") as file:
            file.truncate(10_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="more than the limit"):
            read_tree(tmp_path, max_bytes=195_000_000)
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


def test_each_path_of_a_large_tree_is_asked_about_once(tmp_path):
    write_changes(tmp_path, {"a": File(bytes(25_000_000)), "b": File(b"")})
    asked = []
    assert len(read_tree(tmp_path, skip=asked.append).files) == 2
    assert sorted(asked) == ["a", "b"]
