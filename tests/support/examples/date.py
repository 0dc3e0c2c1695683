"""Fast settings for running each date method on `build_small_corpus()`."""

SETTINGS = {
    "guide": {"features": 20, "pruning_folds": 3},
    "cart": {"features": 20, "pruning_folds": 3},
    "elastic_net": {"features": 50},
    "forest": {"features": 20, "trees": 10},
}


def get_example(method):
    """Return the keyword arguments of `build_case` and the settings for `method`."""
    if method == "study":
        return {"authors": ["Ash", "Birch"]}, {
            "families": ["lexical", "entropic"],
            "genres": {"tale": "prose", "letter": "prose"},
            "sample_size": 500,
            "leaf_size": 2,
            "folds": 3,
            "pruning_folds": 3,
        }
    return {}, {"folds": 4} | SETTINGS.get(method, {})
