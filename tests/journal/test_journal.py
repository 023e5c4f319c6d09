import fcntl
from unittest import mock

import pytest

from gskill.core.errors import InputError
from gskill.core.model import Usage
from gskill.journal import events
from gskill.journal.journal import FORMAT, is_being_written, open_journal, read_journal


@pytest.fixture
def folder(tmp_path):
    with open_journal(tmp_path) as journal:
        journal.append(events.StartEvent, format=FORMAT, kind="eval")
        odd = "a line\nbreak, a separator \u2028 and é, half a character \udc80"
        journal.append(events.CutShortEvent, reason=odd)
        journal.note(events.DraftedEvent, lines=[])
    return tmp_path


def kinds(journal):
    return [event["event"] for event in journal.events]


def test_a_file_cut_at_any_byte_keeps_its_whole_events_and_can_be_added_to(folder):
    path = folder / "journal.jsonl"
    data = path.read_bytes()
    for size in range(data.index(b"\n") + 1, len(data), 3):
        path.write_bytes(data[:size])
        with open_journal(folder) as journal:
            journal.append(events.EndEvent)
        whole = ["start", "cut_short", "drafted"][: data[: size + 1].count(b"\n")]
        assert kinds(read_journal(folder)) == [*whole, "end"]


def test_a_last_line_counts_without_its_newline(folder):
    path = folder / "journal.jsonl"
    path.write_bytes(path.read_bytes().rstrip())
    assert kinds(read_journal(folder)) == ["start", "cut_short", "drafted"]
    with open_journal(folder) as journal:
        journal.append(events.EndEvent)
    assert kinds(read_journal(folder)) == ["start", "cut_short", "drafted", "end"]


@pytest.mark.parametrize("times", [0, 2])
def test_a_missing_or_repeated_line_is_noticed_though_nothing_rests_on_it(folder, times):
    path = folder / "journal.jsonl"
    first, second, third = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + second * times + third)
    with pytest.raises(InputError, match="missing or repeated"):
        read_journal(folder)


def test_damage_in_the_middle_is_named_and_nothing_is_trimmed(folder):
    path = folder / "journal.jsonl"
    path.write_bytes(damaged := path.read_bytes().replace(b'"cut_short"', b"cut_short"))
    with pytest.raises(InputError, match="Line 2"), open_journal(folder):
        pass
    assert path.read_bytes() == damaged


@pytest.mark.parametrize(
    ("first_line", "complaint"),
    [
        ('{"event":"start","format":99,"at":0}', r"format 99.*Upgrade"),
        ('{"format":2,"all else":"differs"}', r"format 2.*Upgrade"),
        ('{"event":"start","at":0}', "not a gskill journal"),
        ('{"event":"start","format":"1","at":0}', "not a gskill journal"),
        ("[1]", "Line 1"),
    ],
)
def test_another_format_is_refused_and_left_as_it_is(first_line, complaint, tmp_path):
    (path := tmp_path / "journal.jsonl").write_text(content := f"{first_line}\ntorn")
    with pytest.raises(InputError, match=complaint):
        read_journal(tmp_path)
    with pytest.raises(InputError, match=complaint), open_journal(tmp_path):
        pass
    assert path.read_text() == content


def test_a_journal_that_an_editor_saved_reads_the_same(folder):
    before, path = read_journal(folder).events, folder / "journal.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_journal(folder).events == before


def test_model_calls_are_each_on_disk_and_only_a_total_in_memory(folder):
    heard = []
    with open_journal(folder) as journal:
        journal.listeners.append(heard.append)
        for cost in (0.25, 0.5):
            journal.append(events.SpendEvent, usage=vars(Usage(10, 1, cost)), dollars=cost)
        assert journal.usage == Usage(20, 2, 0.75)
        journal.append(events.SpendEvent, usage=vars(Usage(5, 0, None)), dollars=1.0)
    assert [event["usage"]["cost"] for event in heard] == [0.25, 0.5, None]
    for each in (journal, read_journal(folder)):
        assert (each.usage, each.dollars, each.calls) == (Usage(25, 2, None), 1.75, 3)
        assert (kinds(each).count("spend"), each.seconds) == (1, heard[-1]["at"])


def test_one_writer_at_a_time_and_any_number_of_readers(folder):
    with open_journal(folder):
        with pytest.raises(InputError, match="Another gskill"), open_journal(folder):
            pass
        assert len(read_journal(folder).events) == 3
        assert is_being_written(folder)
    assert not is_being_written(folder)


def test_asking_whether_a_run_is_going_never_turns_its_writer_away(folder):
    with (folder / "journal.jsonl").open() as asking:
        fcntl.flock(asking, fcntl.LOCK_SH)
        with mock.patch("time.sleep", lambda _: asking.close()), open_journal(folder) as journal:
            assert len(journal.events) == 3


def test_a_replayed_decision_is_not_written_twice(folder):
    with open_journal(folder) as journal:
        journal.note(events.DraftedEvent, lines=[])
        assert kinds(journal).count("drafted") == 1
        journal.note(events.DraftedEvent, lines=[])
        assert kinds(journal).count("drafted") == 2


def test_a_damaged_blob_is_never_served(folder):
    blobs = read_journal(folder).blobs
    digest = blobs.put(b"evidence")
    (folder / "blobs" / digest[:2] / digest[2:]).write_bytes(b"changed")
    with pytest.raises(InputError, match="damaged"):
        blobs.get(digest)
