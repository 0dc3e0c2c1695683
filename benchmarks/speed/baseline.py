"""B, the unit of time: a bare script that counts, scales and compares, and stores nothing."""

import sys
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.feature_extraction.text import CountVectorizer

if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).glob("*.txt"))
    counts = CountVectorizer(input="filename", max_features=1000).fit_transform(files).toarray()
    rates = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    print(pdist((rates - rates.mean(axis=0)) / rates.std(axis=0), "cityblock").mean())
