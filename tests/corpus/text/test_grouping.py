from corpus.text.grouping import encode_labels, group_by, merge_to_size, sample_evenly


def test_group_by_preserves_first_occurrence_order():
    assert list(group_by(["bb", "a", "cc"], len).items()) == [(2, ["bb", "cc"]), (1, ["a"])]


def test_merge_to_size_appends_short_remainder_to_last_group():
    assert merge_to_size([[5], [2], [1, 2], [1]], int, 5) == [[5], [2, 1, 2, 1]]
    assert merge_to_size([[1], [2]], int, 5) == [[1, 2]]


def test_sample_evenly_includes_both_ends():
    assert sample_evenly(range(10), 4) == [0, 3, 6, 9]
    assert sample_evenly("ab", 4) == ["a", "b"]
    assert sample_evenly("ab", 0) == sample_evenly("", 4) == []


def test_encode_labels_uses_sorted_order():
    assert encode_labels(["b", "c", "a", "b"]).tolist() == [1, 2, 0, 1]
