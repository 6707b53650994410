"""The decoder's shortcut finds the best of all sequences."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from motion_quality.core.math import viterbi


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=9), st.integers(0, 12))
def test_no_sequence_scores_higher(evidence, cost):
    def score(states):
        return np.dot(states, evidence) - cost * np.count_nonzero(np.diff(states))

    best = max(map(score, product((0, 1), repeat=len(evidence))))
    assert score(viterbi.decode(np.array(evidence, float), cost).astype(int)) == best
