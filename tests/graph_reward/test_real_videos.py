import numpy as np

from onlooker.graph_reward.audit import rank_correlation
from onlooker.perception.video import read_video, write_video
from onlooker.workflows.reward import reward
from onlooker.workflows.score import score


def test_learns_from_real_videos_and_judges_a_new_one(data, tmp_path, brief_reward):
    def video(number):
        return data / "videos" / "g1_pick_bottle" / f"episode_{number:06d}.mp4"

    run, runs_the_other_way = tmp_path / "run", video(2)
    videos = [runs_the_other_way, *map(video, (10, 24, 28, 31))]
    learned = reward(videos, run, objects=["yellow can"])
    assert learned.stages == 1
    assert list(learned.left_out) == [runs_the_other_way.name]

    scored = score(run, video(33))
    assert scored.success
    assert scored.progress[-1] >= 0.9
    times = np.array(scored.times)
    can_moves = (times > 5.2) & (times < 7.4)
    assert rank_correlation(np.array(scored.progress)[can_moves]) >= 0.9

    images = [frame.image for frame in read_video(video(33))]
    for name, spoiled in {"backwards": images[::-1], "cut": images[:120]}.items():
        write_video(tmp_path / f"{name}.mp4", spoiled, 30)
        assert not score(run, tmp_path / f"{name}.mp4").success, name
