"""The rule by which a race of wins and losses drops candidates."""

import numpy as np

from resamplr.tuning.searches.racing import _abilities, _holds_its_own
from tests.helpers import reference


def test_abilities_and_survivors_are_those_of_bradleyterry2():
    r = reference("win_loss")
    found = _abilities(np.array(r["wins"], dtype=float))
    np.testing.assert_allclose(found, [r["ability"], r["error"]], atol=1e-4)
    assert _holds_its_own(np.array(r["losses"]), 0.05).tolist() == r["passed"]
    assert 1 < sum(r["passed"]) < 20


def test_a_candidate_without_a_win_is_dropped_and_ties_are_not():
    assert _holds_its_own(np.array([[1.0, 1, 1], [2, 2, 2]]), 0.05).tolist() == [True, False]
    assert _holds_its_own(np.ones((3, 3)), 0.05).all()
