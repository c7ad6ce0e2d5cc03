"""Programs written against a release keep working."""

from pathlib import Path

import pytest

from tests.promises.surface import REQUIRED, facts

RELEASED = set(Path(__file__).with_name("released.txt").read_text().splitlines())


def broken(released, today):
    gone = {fact for fact in released - today if not fact.endswith(REQUIRED)}
    demanded = {
        fact
        for fact in today - released
        if fact.endswith(REQUIRED) and fact.partition(":")[0] in released
    }
    return sorted(gone | demanded)


def test_all_that_was_released_is_still_there():
    assert broken(RELEASED, facts()) == []


@pytest.mark.parametrize(
    ("removed", "added", "breaks"),
    [
        ([], ["onlooker eval: --new", "onlooker new", "onlooker new: --out is required"], False),
        (["onlooker export: --out is required"], [], False),
        (["onlooker eval: --episodes"], [], True),
        (["onlooker eval: --seed defaults to 0"], ["onlooker eval: --seed defaults to 1"], True),
        ([], ["onlooker eval: --new is required"], True),
    ],
)
def test_only_additions_are_free(removed, added, breaks):
    assert set(removed) <= RELEASED
    assert bool(broken(RELEASED, RELEASED - set(removed) | set(added))) == breaks
