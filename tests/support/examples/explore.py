"""Fast settings for running each explore method on `build_small_corpus()`."""

SWEEP = {"features_from": 50, "features_step": 50, "features": 200}
SETTINGS = {
    "machine_text": {"shortest": 100_000},  # scoring is slow, and has tests of its own
    "consensus": SWEEP,
    "network": SWEEP,
    "zeta": {"primary": "author=Ash", "secondary": "author=Birch", "slice_words": 500},
    "trend": {"word_list": ["the", "upon"]},
    "rolling": {"window": 500, "step": 250},
}


def get_example(method):
    """Return the keyword arguments of `build_case` and the settings for `method`."""
    return {}, SETTINGS.get(method, {})
