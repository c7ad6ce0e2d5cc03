import numpy as np
import pytest

from onlooker.sim2real.replay.fitting import fit
from onlooker.sim2real.replay.series import Series
from onlooker.sim2real.replay.twin import Measure, Twin, Unknown


class Line(Twin):
    """Readings of `slope` times an input, plus `offset`. Nothing depends on `idle`."""

    robot = section = "line"
    measures = (Measure("height", "m", ("height",), 1e-6),)

    def __init__(self, seed, slope=2.0):
        rng = np.random.default_rng(seed)
        self.unknowns = {
            name: Unknown(1.0, 0.1, 5.0, 0.01, 0.5) for name in ("slope", "offset", "idle")
        }
        self.inputs = rng.normal(size=(30, 1, 1)) + rng.normal(size=(30, 20, 1))
        # A window's samples share an error, as they share its first state.
        errors = 0.05 * rng.normal(size=(30, 1, 1)) + 0.1 * rng.normal(size=(30, 20, 1))
        self.recorded = slope * self.inputs + 0.5 + errors

    def replay(self, values):
        return values["slope"] * self.inputs + values["offset"]


def test_the_fit_is_the_regression_and_its_margins_match_its_scatter():
    errors, margins = [], []
    for seed in range(40):
        found = fit(line := Line(seed))
        values = np.array([found.values["slope"], found.values["offset"]])
        regression = np.polyfit(line.inputs.ravel(), line.recorded.ravel(), 1)
        assert values == pytest.approx(regression, abs=3e-3)
        errors.append(np.abs(values - (2, 0.5)))
        margins.append([found.margins["slope"], found.margins["offset"]])
    assert np.less(errors, margins).mean() > 0.9
    assert (np.mean(margins, 0) < 3.5 * np.sqrt(np.mean(np.square(errors), 0))).all()


def test_windows_with_a_contact_do_not_pull_the_fit():
    line = Line(0)
    line.recorded[:8] += 3
    assert fit(line).values["offset"] == pytest.approx(0.5, abs=0.03)


def test_what_the_data_leaves_open_or_pushes_to_its_limit_is_not_measured():
    found = fit(Line(0))
    assert (set(found.margins), found.values["idle"]) == ({"slope", "offset"}, 1.0)
    found = fit(Line(0, slope=8.0))
    assert "slope" not in found.margins
    assert found.values["slope"] == 1.0


def test_two_values_that_the_data_cannot_tell_apart_are_both_left_open():
    line = Line(0)
    line.replay = lambda values: values["slope"] * line.inputs + values["offset"] - values["idle"]
    assert set(fit(line).margins) == {"slope"}


def test_half_a_fit_that_would_widen_the_gap_is_not_kept():
    line = Line(0)
    line.inputs += 10
    line.recorded = 0.7 * line.inputs + 4
    assert fit(line).values["slope"] == pytest.approx(0.7, abs=1e-3)
    line.unknowns["offset"] = line.unknowns["offset"]._replace(tolerance=0.0)
    found = fit(line)
    assert (found.margins, found.values["slope"]) == ({}, 1.0)


def test_a_held_value_counts_for_the_share_of_a_step_that_it_lasts():
    series = Series.of([[1.0, 30], [0.0, 10], [0.25, 20], [0.5, np.nan], [0.25, 99]])
    assert series.held(np.array([0, 0.2, 0.4, 0.9, 1.3]))[:, 0] == pytest.approx(
        [10, 17.5, 20, 27.5]
    )
    assert series.covers(0, 0.2, longest_gap=0.3)
    assert not series.covers(0, 0.3, longest_gap=0.3)
    assert not series.covers(0.5, 1.1, longest_gap=9)
