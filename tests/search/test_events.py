"""Whatever a search says, it says on its caller's thread, and so to its own job's listener."""

import errno
import threading

from pactron.base.events import Note, listening
from pactron.search.checkpoint import Checkpoint
from pactron.search.problem import SearchSettings
from pactron.search.tasks import WorkersLostError
from pactron.search.worker import Worker
from tests.search.problems import wide_problem
from tests.search.running import find_best_card


def test_progress_a_full_disk_and_lost_workers_are_all_told_on_the_callers_thread(tmp_path, monkeypatch):
    def fill_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def get_lost(*_):
        raise WorkersLostError("the workers are gone.")

    def hear(event):
        heard.append((threading.get_ident(), event))

    heard, settings = [], SearchSettings(None, 2, hear, Checkpoint(tmp_path / "state"))
    monkeypatch.setattr("os.fsync", fill_disk)
    monkeypatch.setattr(Worker, "work", get_lost)
    with listening(hear):
        assert find_best_card(wide_problem(0, 7, 4, 2), settings).status == "aborted"
    full_disk, cut_short = (event.message for _, event in heard if isinstance(event, Note))
    assert "No space left" in full_disk and "the workers are gone" in cut_short
    assert len(heard) > 2 and {thread for thread, _ in heard} == {threading.get_ident()}
