import json
import shutil

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.recording.arrival import Arrivals
from onlooker.sim2real.recording.bag import BagWriter, open_bag
from onlooker.sim2real.recording.tally import Tally, read_trials


def messages_in(path):
    with open_bag(path) as bag:
        return [(time, bytes(raw)) for _, time, raw in bag.messages()]


def test_a_bag_that_is_cut_short_is_read_in_order_as_far_as_it_goes(tmp_path):
    bag, cut = BagWriter(tmp_path / "bag"), tmp_path / "cut"
    bag.add_topic("/said", "std_msgs/msg/String", get_typestore(Stores.ROS2_HUMBLE))
    everything = [(time, b"message %d" % time) for time in range(1, 7)]
    for index in (1, 0, 4, 2, 3, 5):
        bag.add("/said", *everything[index])
    bag.flush(before=3)
    first = (tmp_path / "bag/bag.mcap").stat().st_size
    bag.flush(before=6)
    shutil.copytree(tmp_path / "bag", cut)
    bag.close()
    assert messages_in(tmp_path / "bag") == everything
    assert messages_in(cut) == everything[:5]
    torn = (cut / "bag.mcap").read_bytes()[: first + 30]
    (cut / "bag.mcap").write_bytes(torn)
    assert messages_in(cut) == everything[:2]
    assert (cut / "bag.mcap").read_bytes() == torn
    with pytest.raises(OnlookerError, match="an earlier deployment's bag"):
        BagWriter(cut)


def test_what_is_no_bag_is_refused_by_name(tmp_path):
    for name, cause in (("absent", "does not exist"), ("", "holds no bag")):
        with pytest.raises(OnlookerError, match=cause):
            messages_in(tmp_path / name)
    (tmp_path / "notes.mcap").write_text("not a bag")
    with pytest.raises(OnlookerError, match=r"notes.mcap cannot be read as a bag"):
        messages_in(tmp_path / "notes.mcap")


def test_the_tally_is_on_disk_after_every_mark_and_keeps_what_was_undone(tmp_path):
    tally = Tally(path := tmp_path / "trials.json")
    with pytest.raises(OnlookerError, match="none is undone"):
        tally.undo()
    for count, success in enumerate((True, False, True), 1):
        tally.add({"success": success})
        assert len(read_trials(path)) == count
    tally.undo()
    with pytest.raises(OnlookerError, match="is no trial"):
        tally.add({"success": "yes"})
    with pytest.raises(OnlookerError, match="an earlier deployment's trials"):
        Tally(path)
    assert str(tally) == "1 of 2 trials succeeded."
    assert read_trials(path) == [{"success": True}, {"success": False}]
    assert json.loads(path.read_text())["undone"] == [{"success": True}]


@pytest.mark.parametrize("step", [-3600, 3600])
def test_arrival_times_do_not_show_the_fetches_or_the_senders_clock(step):
    """Messages are fetched every 47 ms, and half-way the sender's clock is set."""
    arrived = 10**18 + np.arange(2000) * 2_000_000
    sent = arrived - 5 * 10**12 + np.where(np.arange(2000) < 1000, 0, step * 10**9)
    fetched = (arrived // 47_000_000 + 1) * 47_000_000
    arrivals = Arrivals()
    found = [
        arrivals.time_of(*map(int, (s, f, f - 47_000_000)))
        for s, f in zip(sent, fetched, strict=True)
    ]
    errors = np.abs(found - arrived)
    assert errors[np.r_[50:1000, 1050:2000]].max() < 2_100_000
    assert errors.max() <= 47_000_000
