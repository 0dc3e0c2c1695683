"""Verification by a small neural network, with a test for overfitting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
lazy from sklearn.linear_model import LogisticRegression

from analysis.core.distances import compute_z_scores
from analysis.core.evaluation import compute_balanced_weights
from analysis.core.features.settings import FeatureSettings
from analysis.core.result import Chart, Layer, Result, Table
from analysis.core.verification import scorer
from analysis.core.verification.passages import Sample, split_chunks, sum_word_counts
from analysis.core.verification.pipeline import create_verification_method
from analysis.core.verification.scorer import FrequencyVectorizer, create_features_field
from corpus.text.document import Text
from corpus.text.grouping import sample_evenly

_LEARNING_RATE, _BETA_1, _BETA_2 = 0.03, 0.9, 0.999  # Adam


def _compute_row_weights(labels: np.ndarray) -> np.ndarray:
    return compute_balanced_weights(labels).astype(np.float32)


def compute_loss(logits: np.ndarray, labels: np.ndarray) -> float:
    """Return the class-balanced cross-entropy in bits; chance level is 1."""
    return float(
        _compute_row_weights(labels)
        @ np.logaddexp(0, np.where(labels, -logits, logits))
        / np.log(2)
    )


def compute_accuracy(logits: np.ndarray, labels: np.ndarray) -> float:
    return float(_compute_row_weights(labels) @ ((logits > 0) == labels))


class Network:
    """Mean word embedding (frequencies × embedding matrix), one ReLU layer and a logit."""

    def __init__(self, word_count: int, size: int, rng: np.random.Generator) -> None:
        weights = [
            rng.uniform(-0.05, 0.05, (word_count, size)),
            rng.normal(0, size**-0.5, (size, size)),
            np.full(size, 0.01),
            rng.normal(0, size**-0.5, size),
            np.zeros(1),
        ]
        self.weights = [layer.astype(np.float32) for layer in weights]

    def compute_logits(self, x: np.ndarray | csr_array) -> np.ndarray:
        return self._run_forward(x)[-1]

    def _run_forward(self, x: np.ndarray | csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        embedding, hidden, hidden_bias, output, output_bias = self.weights
        pooled = x @ embedding
        activations = np.maximum(pooled @ hidden + hidden_bias, 0)
        return pooled, activations, activations @ output + output_bias

    def compute_gradients(self, x: csr_array, labels: np.ndarray) -> list[np.ndarray]:
        """Return the gradients of the class-balanced cross-entropy, in nats."""
        _, hidden, _, output, _ = self.weights
        pooled, activations, logits = self._run_forward(x)
        errors = _compute_row_weights(labels) * ((1 + np.tanh(logits / 2)) / 2 - labels)
        hidden_errors = np.outer(errors, output) * (activations > 0)
        return [
            x.T @ (hidden_errors @ hidden.T),
            pooled.T @ hidden_errors,
            hidden_errors.sum(axis=0),
            errors @ activations,
            errors.sum(keepdims=True),
        ]

    def iterate_epochs(self, x: np.ndarray, labels: np.ndarray, epoch_count: int) -> Iterator[int]:
        """Run full-batch Adam, yielding the epoch number after each step."""
        rows = csr_array(x)
        means = [np.zeros_like(layer) for layer in self.weights]
        squares = [np.zeros_like(layer) for layer in self.weights]
        for epoch in range(1, epoch_count + 1):
            rate = _LEARNING_RATE * (1 - _BETA_2**epoch) ** 0.5 / (1 - _BETA_1**epoch)
            gradients = self.compute_gradients(rows, labels)
            for layer, gradient, mean, square in zip(
                self.weights, gradients, means, squares, strict=True
            ):
                mean += (1 - _BETA_1) * (gradient - mean)
                square += (1 - _BETA_2) * (gradient**2 - square)
                layer -= rate * mean / (np.sqrt(square) + 1e-8)
            yield epoch

    def fit(self, x: np.ndarray, labels: np.ndarray, epoch_count: int) -> Network:
        for _ in self.iterate_epochs(x, labels, epoch_count):
            pass
        return self


_BASELINE_WORDS = 200
_OVERFITTING_GAP = 0.1  # accuracy drop from training to test chunks
_STRICT_SPLIT = "unseen works and authors"


@dataclass(frozen=True)
class Chunks:
    x: np.ndarray
    texts: list[Text]


def _select_every_third(keys: list[str]) -> np.ndarray:
    """Return a mask of the rows of every third distinct key; empty for a single key."""
    return np.isin(keys, sorted(set(keys))[1::3])


def add_overfitting_report(
    author: str,
    author_chunks: Chunks,
    other_chunks: Chunks,
    create_network: Callable[[], Network],
    epoch_count: int,
    rng: np.random.Generator,
    result: Result,
) -> None:
    x = np.vstack([author_chunks.x, other_chunks.x])
    labels = np.arange(len(x)) < len(author_chunks.x)
    author_works, other_works = (
        _select_every_third([t.unit for t in s.texts]) for s in (author_chunks, other_chunks)
    )
    other_authors = _select_every_third([str(text.author) for text in other_chunks.texts])
    if not author_works.any() or not other_authors.any():
        result.warnings.append(
            f"The network cannot be checked for overfitting: that takes two works by {author} and "
            "two other authors to train against."
        )
        return
    splits = {
        "a random split of chunks": np.concatenate(
            [rng.permutation(len(side.x)) % 3 == 1 for side in (author_chunks, other_chunks)]
        ),
        "unseen works": np.concatenate([author_works, other_works]),
        _STRICT_SPLIT: np.concatenate([author_works, other_authors]),
    }

    def evaluate_split(training: np.ndarray, held_out: np.ndarray) -> tuple[float, float]:
        network = create_network().fit(x[training], labels[training], epoch_count)
        linear = _predict_baseline(x[training], labels[training], x[held_out])
        network_accuracy = compute_accuracy(network.compute_logits(x[held_out]), labels[held_out])
        return network_accuracy, compute_accuracy(linear, labels[held_out])

    held_out = splits[_STRICT_SPLIT]
    accuracies = {"the chunks trained on": evaluate_split(~held_out, ~held_out)}
    accuracies |= {
        name: evaluate_split(~test_mask, test_mask) for name, test_mask in splits.items()
    }
    _add_accuracy_table(author, accuracies, result)
    _plot_training(create_network(), x, labels, held_out, epoch_count, result)

    curve_rows, author_rows = [], rng.permutation(np.flatnonzero(labels & ~held_out))
    for count in sorted({-(-len(author_rows) // part) for part in (1, 2, 4, 8, 16)}):
        training = ~labels & ~held_out
        training[author_rows[:count]] = True
        word_count = sum_word_counts([author_chunks.texts[row] for row in author_rows[:count]])
        models = zip(
            ("network", "linear baseline"), evaluate_split(training, held_out), strict=True
        )
        curve_rows += [[model, word_count, accuracy] for model, accuracy in models]
    columns = ["model", "words", "accuracy"]
    result.tables["learning"] = Table("Learning curve", columns, curve_rows, shown=False)
    result.charts.append(
        Chart(
            "Would more text help?",
            [Layer("line", "learning", "words", "accuracy", colour="model", style={"point": True})],
            note=f"Accuracy on {_STRICT_SPLIT}. A curve that is still rising wants more "
            "known text.",
            x={"title": f"Words by {author} in training"},
            y={"axis": {"format": "%"}},
        )
    )


def _predict_baseline(x: np.ndarray, labels: np.ndarray, test_x: np.ndarray) -> np.ndarray:
    frequent = x[:, :_BASELINE_WORDS]
    linear = LogisticRegression(alpha=100, class_weight="balanced", max_iter=1000)
    linear.fit(compute_z_scores(frequent, frequent), labels)
    return linear.decision_function(compute_z_scores(test_x[:, :_BASELINE_WORDS], frequent))


def _add_accuracy_table(
    author: str, accuracies: dict[str, tuple[float, float]], result: Result
) -> None:
    result.tables["accuracy"] = Table(
        f"Telling chunks by {author} from others",
        ["tested on", "network", "linear baseline"],
        [[name, *values] for name, values in accuracies.items()],
        note="Balanced accuracy, where guessing scores 0.5. Only the last row resembles a real "
        "question: a random split puts chunks of one book on both sides.",
    )
    (training, _), (random_split, _), (unseen_works, _), (unseen_authors, linear) = (
        accuracies.values()
    )
    result.metrics |= {
        "accuracy_training": training,
        "accuracy_random_split": random_split,
        "accuracy_unseen_works": unseen_works,
        "accuracy_unseen_authors": unseen_authors,
        "accuracy_linear_baseline": linear,
    }
    if max(training, random_split) - unseen_authors >= _OVERFITTING_GAP:
        result.warnings.append(
            f"The network for {author} has overfitted. It is right for {training:.0%} of its "
            f"training chunks and {random_split:.0%} of a random split, but only "
            f"{unseen_authors:.0%} of {_STRICT_SPLIT}, where a linear baseline gets {linear:.0%}. "
            "The likelihood ratios allow for this, as they come from unseen works and authors."
        )


def _plot_training(
    network: Network,
    x: np.ndarray,
    labels: np.ndarray,
    held_out: np.ndarray,
    epoch_count: int,
    result: Result,
) -> None:
    rows = []
    for epoch in network.iterate_epochs(x[~held_out], labels[~held_out], epoch_count):
        if epoch % -(-epoch_count // 100) == 0:
            logits = network.compute_logits(x)
            for name, part in (("training", ~held_out), (_STRICT_SPLIT, held_out)):
                metric_values = (
                    metric(logits[part], labels[part])
                    for metric in (compute_loss, compute_accuracy)
                )
                rows.append([name, epoch, *metric_values])
    columns = ["chunks", "epoch", "loss", "accuracy"]
    result.tables["training"] = Table("Training curves", columns, rows, shown=False)
    result.charts += [
        Chart(
            f"Training and validation {metric}",
            [Layer("line", "training", "epoch", metric, colour="chunks")],
            note="Where the two curves part, the network has begun to memorise its examples.",
        )
        for metric in ("loss", "accuracy")
    ]


_MAX_CHUNKS = 300  # per class


class Settings(scorer.VerificationSettings):
    trials: int = scorer.create_trials_field(40)
    features: int = create_features_field(2000)
    chunk_size: int = Field(500, ge=20, le=10_000, description="Words in a training example.")
    size: int = Field(
        16, ge=2, le=256, description="Numbers in a word's vector, and units in the hidden layer."
    )
    epochs: int = Field(40, ge=1, le=2000, description="Passes over the training examples.")


class Neural(scorer.Scorer):
    score_label = "The network's output, in standard deviations above that for other authors"
    settings: Settings

    @cached_property
    def _vectorizer(self) -> FrequencyVectorizer:
        settings = FeatureSettings.parse_values({"features": self.settings.features})
        return FrequencyVectorizer(self.background, settings, self.context)

    def _build_chunks(self, works: Sequence[Text]) -> Chunks:
        works = sample_evenly(works, _MAX_CHUNKS)
        size, max_chunks = self.settings.chunk_size, _MAX_CHUNKS // len(works)
        chunks = [chunk for work in works for chunk in split_chunks(work, size, max_chunks)]
        return Chunks(self._vectorizer.transform(chunks) / 100, chunks)

    def _create_network(self) -> Network:
        word_count = len(self._vectorizer.labels)
        return Network(word_count, self.settings.size, self.context.create_rng("network"))

    def fit(self, training: list[Text]) -> scorer.Model:
        other_chunks = self._build_chunks(training).x

        @lru_cache(maxsize=200)
        def train_network(known: Sample) -> tuple[Network, np.ndarray]:
            x = np.vstack([self._build_chunks(known).x, other_chunks])
            labels = np.arange(len(x)) < len(x) - len(other_chunks)
            network = self._create_network().fit(x, labels, self.settings.epochs)
            return network, network.compute_logits(other_chunks)

        def score_pairs(pairs: Sequence[scorer.Pair]) -> np.ndarray:
            scores = []
            texts = self._vectorizer.transform([pair.questioned for pair in pairs]) / 100
            for pair, text in zip(pairs, texts, strict=True):
                network, baseline = train_network(pair.known)
                scores.append(
                    (network.compute_logits(text[None])[0] - baseline.mean())
                    / (baseline.std() + 1e-6)
                )
            return np.array(scores, float)

        return score_pairs

    def add_explanation(self, examples: list[scorer.Example], result: Result) -> None:
        """Report overfitting for the author with the highest likelihood ratio only."""
        known, training = examples[0].pair.known, examples[0].training
        add_overfitting_report(
            known[0].author or known[0].name,
            self._build_chunks(known),
            self._build_chunks(training),
            self._create_network,
            self.settings.epochs,
            self.context.create_rng("splits"),
            result,
        )


METHOD = create_verification_method(
    Neural,
    name="neural",
    title="Neural network",
    description="Trains a small network to tell the author's chunks from those of other authors, "
    "and tests it on works and authors that it has not seen, beside a linear baseline.",
    parameters=Settings,
    main=("epochs", "features"),
    caveats=("A network readily learns names and subjects in place of style.",),
)
