"""Authorship verification: each method is a `Scorer` that the shared pipeline calibrates."""

METHODS: tuple[str, ...] = (
    "whitened",
    "function_words",
    "imposters",
    "bdi",
    "unmasking",
    "compression",
    "lambdag",
    "surprisal",
    "neural",
)
