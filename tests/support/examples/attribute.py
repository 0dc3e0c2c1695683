"""Fast settings for running each attribute method on `build_small_corpus()`."""

SETTINGS = {
    "ridge": {},
    "case_report": {"words_only": True},
    "tune": {"methods": ["delta", "svm"], "features": [30, 100], "folds": 3},
}


def get_example(method):
    """Return the keyword arguments of `build_case` and the settings for `method`."""
    candidates = ["Ash", "Birch"] + ["Cedar", "Elm"] * (method != "case_report")
    selection = {"candidates": candidates}
    return selection, SETTINGS.get(method, {"features": 100, "folds": 3})
