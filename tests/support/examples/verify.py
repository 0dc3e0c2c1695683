"""Fast settings for running each verify method on `build_small_corpus()`."""

SETTINGS = {
    "whitened": {"features": 300},
    "imposters": {"features": 100, "rounds": 30},
    "bdi": {"features": 100, "rounds": 30},
    "unmasking": {"features": 60, "chunks": 10},
    "compression": {"known_words": 2000, "order": 3, "references": 1},
    "lambdag": {"order": 2, "references": 2},
    "neural": {"features": 100, "chunk_size": 1000, "epochs": 20, "size": 8},
}


def get_example(method):
    """Return the keyword arguments of `build_case` and the settings for `method`."""
    return {"authors": ["Ash"]}, {"trials": 16, "known_words": 3000} | SETTINGS.get(method, {})
