"""Exploratory methods. The names in METHODS are stored, and each is a module of this package."""

METHODS = (
    "cluster",
    "consensus",
    "pca",
    "mds",
    "tsne",
    "network",
    "distances",
    "zeta",
    "rolling",
    "style_change",
    "frequencies",
    "trend",
    "outliers",
    "machine_text",
    "scansion",
)
