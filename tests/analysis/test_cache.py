import numpy as np
import pytest

from analysis.cache import get_or_compute

VALUES = np.arange(1000.0)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data[:4000] + bytes([data[4000] ^ 1]) + data[4001:],
        lambda data: data[:4000],
        lambda data: bytes(len(data)),
        lambda data: b"",
    ],
    ids=["bit flip", "truncated", "zeroed", "empty"],
)
def test_corrupt_entry_is_recomputed_and_replaced(tmp_path, corrupt):
    get_or_compute(("key",), VALUES.copy, tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(corrupt(path.read_bytes()))
    assert np.array_equal(get_or_compute(("key",), VALUES.copy, tmp_path), VALUES)
    assert np.array_equal(get_or_compute(("key",), pytest.fail, tmp_path), VALUES)


def test_entry_of_another_key_is_recomputed(tmp_path):
    get_or_compute(("first",), lambda: 1, tmp_path)
    get_or_compute(("second",), lambda: 2, tmp_path)
    source, target = tmp_path.iterdir()
    target.write_bytes(source.read_bytes())
    assert get_or_compute(("first",), lambda: 1, tmp_path) == 1
    assert get_or_compute(("second",), lambda: 2, tmp_path) == 2
