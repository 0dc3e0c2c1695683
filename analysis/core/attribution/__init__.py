"""Who wrote this?

A method prepares a `dataset`, builds a `ranking` of the candidates and passes it to `results`.
Every probability and verdict comes from the default `model` (`segments`, `training`, `trials`),
through `calibration`, `comparability` and `judging`. Methods on frequent features share
`classification`.
"""

METHODS: tuple[str, ...] = (
    "ridge",
    "delta",
    "nsc",
    "nsc_open",
    "svm",
    "knn",
    "naive_bayes",
    "logistic",
    "tune",
    "length_study",
    "case_report",
)
