"""The runtime, with the real default model and with a tiny random one in a directory."""

import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, softmax
from scipy.stats import entropy

from corpus.text.document import InMemoryContent
from corpus.text.language_model import scores as scores_module
from corpus.text.language_model.loading import (
    DEFAULT_MODEL,
    MODEL_VARIABLE,
    LanguageModel,
    get_language_model,
    is_extra_installed,
)
from corpus.text.language_model.scores import iter_blocks, unpack_scores
from corpus.text.language_model.scoring import compute_word_surprisals, load_scores, store_scores
from tests.support.errors import raises_code

if is_extra_installed():
    import ml_dtypes  # noqa: F401  Registers bfloat16 with NumPy.
    from safetensors.numpy import load_file, save_file
    from tokenizers import Tokenizer

SENTENCE = "The capital of France is Paris, and the capital of Italy is umbrella."
pytestmark = pytest.mark.xdist_group("lm")


def score_text(text, model=DEFAULT_MODEL):
    return unpack_scores([(0, model.score_block(text))])


def encode_text(text):
    tokenizer = Tokenizer.from_file(str(DEFAULT_MODEL.require_file("tokenizer.json"))).compile()
    return list(tokenizer.encode(text).ids)


def apply_attention(queries, keys, values):
    """Causal attention on arrays of shape (heads, tokens, size)."""
    count, size = queries.shape[1:]
    mask = np.triu(np.full((count, count), -np.inf, "f4"), 1)
    mixed = softmax(queries @ keys.swapaxes(1, 2) / size**0.5 + mask, axis=-1) @ values
    return mixed.swapaxes(0, 1).reshape(count, -1)


def compute_smollm_logits(ids):
    """An independent, unquantised implementation of the default model."""
    weights = load_file(DEFAULT_MODEL.require_file("model.safetensors"))
    angles = np.outer(np.arange(len(ids)), 100_000 ** (-np.arange(32) / 32))
    cos, sin = np.cos(angles, dtype="f4"), np.sin(angles, dtype="f4")

    def project(x, name):
        return x @ weights[f"model.{name}.weight"].astype("f4").T

    def normalise(x, name):
        gain = weights[f"model.{name}.weight"].astype("f4")
        return gain * x / np.sqrt((x**2).mean(axis=1, keepdims=True) + 1e-5)

    def rotate(x):
        first, second = np.split(x, 2, axis=-1)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)

    x = weights["model.embed_tokens.weight"][ids].astype("f4")
    for layer in (f"layers.{index}" for index in range(30)):
        h = normalise(x, f"{layer}.input_layernorm")
        q, k, v = (
            project(h, f"{layer}.self_attn.{name}_proj").reshape(len(ids), -1, 64).swapaxes(0, 1)
            for name in "qkv"
        )
        mixed = apply_attention(rotate(q), rotate(k).repeat(3, axis=0), v.repeat(3, axis=0))
        x = x + project(mixed, f"{layer}.self_attn.o_proj")
        h = normalise(x, f"{layer}.post_attention_layernorm")
        gate, up = project(h, f"{layer}.mlp.gate_proj"), project(h, f"{layer}.mlp.up_proj")
        x = x + project(gate * expit(gate) * up, f"{layer}.mlp.down_proj")
    return project(normalise(x, "norm"), "embed_tokens")


def compute_gpt2_logits(weights, ids):
    """An independent implementation of GPT-2 with one layer and one head."""

    def project(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def normalise(x, name):
        z = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
        return z * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][ids] + weights["wpe.weight"][: len(ids)]
    inputs = np.split(project(normalise(x, "h.0.ln_1"), "h.0.attn.c_attn")[None], 3, axis=-1)
    x = x + project(apply_attention(*inputs), "h.0.attn.c_proj")
    h = project(normalise(x, "h.0.ln_2"), "h.0.mlp.c_fc")
    h = h / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h**3)))
    return normalise(x + project(h, "h.0.mlp.c_proj"), "ln_f") @ weights["wte.weight"].T


def assert_scores_match(scores, compute_logits, tolerance):
    ids = encode_text(SENTENCE)
    bits = -log_softmax(compute_logits([0, *encode_text("\n"), *ids[:-1]])[1:], axis=1) / np.log(2)
    assert np.abs(scores.surprisal - bits[np.arange(len(ids)), ids]).mean() < tolerance
    assert np.abs(scores.entropy - entropy(2**-bits, base=2, axis=1)).mean() < tolerance


@pytest.fixture
def model_directory(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    shapes = {"attn.c_attn": (16, 48), "attn.c_proj": (16, 16), "mlp.c_fc": (16, 64)}
    shapes |= {"mlp.c_proj": (64, 16), "ln_1": (16,), "ln_2": (16,)}
    shapes = {f"h.0.{name}": shape for name, shape in shapes.items()} | {"ln_f": (16,)}
    shapes |= {"wte": (49_152, 16), "wpe": (1024, 16)}
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(0, 0.5, shape).astype("f4")
        weights[f"{name}.bias"] = rng.normal(0, 0.5, shape[-1]).astype("f4")
    weights["wte.weight"] += rng.normal(0, 5, 16).astype("f4")  # as in GPT-2, rows share an offset
    directory = tmp_path / "tiny"
    directory.mkdir()
    save_file(weights, directory / "model.safetensors")
    config = {"model_type": "gpt2", "n_layer": 1, "n_head": 1, "vocab_size": 49_152}
    (directory / "config.json").write_text(json.dumps(config | {"bos_token_id": 0}))
    DEFAULT_MODEL.require_file("tokenizer.json").copy(directory / "tokenizer.json")
    monkeypatch.setenv(MODEL_VARIABLE, str(directory))
    monkeypatch.setenv("WORDPRINT_MODELS", str(tmp_path / "models"))
    return directory


@pytest.mark.lm
def test_default_model_matches_unquantised_implementation():
    scores = score_text(SENTENCE)
    assert_scores_match(scores, compute_smollm_logits, tolerance=0.3)
    words = [
        SENTENCE[start:stop] for start, stop in zip([0, *scores.ends], scores.ends, strict=False)
    ]
    assert scores.rank[words.index(" Italy") + 1] == 1
    assert scores.rank[words.index(" umbrella")] > 1000


@pytest.mark.lm
def test_line_wrapping_and_typography_do_not_change_scores():
    plain, wrapped = 'It\'s a "naïve" 漢字 test.', "It’s  a\n“naïve”\n\n\t漢字\xa0test."
    expected, actual = score_text(plain), score_text(wrapped)
    assert actual.surprisal.tolist() == expected.surprisal.tolist()
    assert [wrapped[:end].split()[-1][-1] for end in actual.ends[-3:]] == ["字", "t", "."]


@pytest.mark.lm
def test_model_in_directory_matches_independent_implementation(model_directory):
    weights = load_file(model_directory / "model.safetensors")
    scores = score_text(SENTENCE, get_language_model())
    assert_scores_match(scores, lambda ids: compute_gpt2_logits(weights, ids), tolerance=0.05)


@pytest.mark.lm
def test_blocks_and_windows_cover_every_word_once(model_directory, monkeypatch):
    monkeypatch.setattr(scores_module, "BLOCK_WORDS", 600)
    content, model = InMemoryContent("the cat sat\n" * 250), get_language_model()
    store_scores([content], model, max_blocks=1)
    assert len(load_scores(content, model)) == 600
    store_scores([content], model)
    scores = load_scores(content, model)
    assert scores.ends.tolist() == [12 * line + end for line in range(250) for end in (3, 7, 11)]
    assert compute_word_surprisals(content, scores).tolist() == scores.surprisal.tolist()


@pytest.mark.lm
@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("model.safetensors", None, "Pickled weights are never loaded"),
        ("model.safetensors", "truncated", "could not be loaded"),
        ("config.json", '{"model_type": "bert"}', "model_type='bert'"),
        ("config.json", '{"model_type": "llama", "rope_scaling": {"type": "yarn"}}', "yarn"),
    ],
)
def test_unusable_model_is_rejected(model_directory, name, content, expected):
    (model_directory / name).rename(model_directory / "pytorch_model.bin")
    if content:
        (model_directory / name).write_text(content)
    with raises_code("model_unavailable", expected):
        score_text(SENTENCE, get_language_model())


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with raises_code("missing_dependency", "wordprint[lm]"):
        score_text(SENTENCE, LanguageModel("unloaded", "revision"))


@given(st.text("ab \n", max_size=60))
def test_blocks_partition_words(text):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(scores_module, "BLOCK_WORDS", 3)
        blocks = list(iter_blocks(text))
    assert [word for _, block in blocks for word in block.split()] == text.split()
    assert all(text.startswith(block, offset) for offset, block in blocks)
