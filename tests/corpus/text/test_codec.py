import numpy as np
import pytest

from corpus.text.codec import pack_array, unpack_array_prefix


@pytest.mark.parametrize("length", [0, 1, 70_001, 100_000, 100_001])
def test_unpack_array_prefix_equals_slice(length):
    values = np.random.default_rng(0).random(100_000)
    assert np.array_equal(unpack_array_prefix(pack_array(values), length), values[:length])
