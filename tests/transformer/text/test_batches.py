import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from transformer.text import END, PAD, START, group_by_length, make_batch


def test_the_decoder_reads_the_target_one_step_late(device):
    batch = make_batch([([4, END], [5, 6, END]), ([7, 8, END], [9, END])], device)
    assert batch.source.tolist() == [[4, END, PAD], [7, 8, END]]
    assert batch.target.tolist() == [[START, 5, 6], [START, 9, PAD]]
    assert batch.positions.tolist() == [0, 1, 2, 3, 4]
    assert batch.labels.tolist() == [5, 6, END, 9, END]


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), max_size=40), st.integers(1, 100), st.integers(0, 9))
def test_groups_hold_each_example_once_and_keep_to_the_budget(lengths, tokens, seed):
    examples = [([4] * source, [4] * target) for source, target in lengths]
    groups = group_by_length(examples, tokens, np.random.default_rng(seed))
    assert sorted(index for group in groups for index in group) == list(range(len(examples)))
    assert len(groups) == len(group_by_length(examples, tokens))
    for group in groups:
        assert len(group) == 1 or len(group) * max(max(lengths[index]) for index in group) <= tokens
