"""Conversion of safetensors weights to CTranslate2's format.

CTranslate2's own converter needs PyTorch and Transformers, which are many times its size.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  Registers bfloat16 with NumPy.
import numpy as np
from ctranslate2.specs import Activation, TransformerDecoderModelSpec
from safetensors.numpy import load_file
from scipy.stats import ortho_group

from corpus.text.errors import InputError

type Weights = Mapping[str, np.ndarray]

# Processors without VNNI add pairs of 8-bit products in 16 bits. Weights of 7 bits cannot
# overflow that sum, so the scores do not depend on the instruction set.
MAX_WEIGHT = 63


def check_architecture(config: dict[str, Any]) -> None:
    """Reject a `config` that the conversion would not reproduce."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    options = config | {"rope_type": rope.get("rope_type", rope.get("type", "default"))}
    supported = {
        "rope_type": "default",
        "hidden_act": "silu",
        "attention_bias": False,
        "mlp_bias": False,
        "activation_function": "gelu_new",
        "scale_attn_by_inverse_layer_idx": False,
    }
    names = [name for name, value in supported.items() if options.get(name, value) != value]
    if config.get("model_type") not in ("llama", "gpt2"):
        names = ["model_type"]
    if names:
        raise InputError(
            f"The language model has {names[0]}={options.get(names[0])!r}, which is not supported. "
            "Choose a causal model with the plain llama or gpt2 architecture, such as "
            "HuggingFaceTB/SmolLM2-360M.",
            code="model_unavailable",
        )


def convert_model(config: dict[str, Any], files: Iterable[Path], output_directory: Path) -> None:
    """Write the model with `config` and the weights in `files`, quantised to integers."""
    weights = {
        name.removeprefix("transformer."): array
        for file in files
        for name, array in load_file(file).items()
    }
    spec = {"llama": build_llama, "gpt2": build_gpt2}[config["model_type"]](config, weights)
    for layer in spec.decoder.layer:
        ffn = layer.ffn
        gated = [ffn.linear_0_noact] if hasattr(ffn, "linear_0_noact") else []
        for linear in (*layer.self_attention.linear, ffn.linear_0, ffn.linear_1, *gated):
            quantise_weights(linear)
    quantise_weights(spec.decoder.projection)
    # The model is called with token ids, so its vocabulary is a placeholder.
    spec.register_vocabulary([str(index) for index in range(config["vocab_size"])])
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = "0"
    spec.validate()
    spec.save(str(output_directory))


def quantise_weights(linear: Any) -> None:
    linear.weight_scale = MAX_WEIGHT / np.abs(linear.weight).max(axis=1).clip(1e-12)
    linear.weight = np.rint(linear.weight * linear.weight_scale[:, None]).astype(np.int8)


def build_llama(config: dict[str, Any], weights: Weights) -> TransformerDecoderModelSpec:
    def stack_weights(prefix: str, *names: str) -> np.ndarray:
        return np.concatenate([weights[f"{prefix}{name}.weight"] for name in names], dtype="f4")

    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    head_count = config["num_attention_heads"]
    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        head_count,
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=rope.get("rope_theta") or config.get("rope_theta", 10_000),
        num_heads_kv=config.get("num_key_value_heads", head_count),
    )
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = stack_weights("model.", "embed_tokens")
    output_name = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
    decoder.projection.weight = stack_weights("", output_name)
    decoder.layer_norm.gamma = stack_weights("model.", "norm")
    for index, layer in enumerate(decoder.layer):
        prefix, attention, ffn = f"model.layers.{index}.", layer.self_attention, layer.ffn
        attention.layer_norm.gamma = stack_weights(prefix, "input_layernorm")
        attention.linear[0].weight = stack_weights(
            f"{prefix}self_attn.", "q_proj", "k_proj", "v_proj"
        )
        attention.linear[1].weight = stack_weights(prefix, "self_attn.o_proj")
        ffn.layer_norm.gamma = stack_weights(prefix, "post_attention_layernorm")
        ffn.linear_0.weight = stack_weights(prefix, "mlp.gate_proj")
        ffn.linear_0_noact.weight = stack_weights(prefix, "mlp.up_proj")
        ffn.linear_1.weight = stack_weights(prefix, "mlp.down_proj")
    rotate_residual_stream(decoder)
    return spec


def rotate_residual_stream(decoder: Any) -> None:
    """Spread outlying activations over all dimensions, which reduces the quantisation error.

    RMS normalisation commutes with a rotation, so the model's function is unchanged (Ashkboos and
    others, 2024).
    """
    rotation = ortho_group.rvs(len(decoder.layer_norm.gamma), random_state=0).astype("f4")

    def rotate_inputs(norm: Any, *linears: Any) -> None:
        for linear in linears:
            linear.weight = (linear.weight * norm.gamma) @ rotation
        norm.gamma = np.ones_like(norm.gamma)

    decoder.embeddings.weight = decoder.embeddings.weight @ rotation
    rotate_inputs(decoder.layer_norm, decoder.projection)
    for layer in decoder.layer:
        attention, ffn = layer.self_attention, layer.ffn
        rotate_inputs(attention.layer_norm, attention.linear[0])
        rotate_inputs(ffn.layer_norm, ffn.linear_0, ffn.linear_0_noact)
        for linear in (attention.linear[1], ffn.linear_1):
            linear.weight = rotation.T @ linear.weight


def build_gpt2(config: dict[str, Any], weights: Weights) -> TransformerDecoderModelSpec:
    def get_array(name: str) -> np.ndarray:
        return weights[name].astype("f4")

    def set_norm(norm: Any, name: str) -> None:
        norm.gamma, norm.beta = get_array(f"{name}.weight"), get_array(f"{name}.bias")

    def set_linear(linear: Any, name: str) -> None:
        linear.weight, linear.bias = get_array(f"{name}.weight").T, get_array(f"{name}.bias")

    spec = TransformerDecoderModelSpec.from_config(
        config["n_layer"], config["n_head"], activation=Activation.GELUTanh
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = decoder.projection.weight = get_array("wte.weight")
    decoder.position_encodings.encodings = get_array("wpe.weight")
    set_norm(decoder.layer_norm, "ln_f")
    for index, layer in enumerate(decoder.layer):
        set_norm(layer.self_attention.layer_norm, f"h.{index}.ln_1")
        set_linear(layer.self_attention.linear[0], f"h.{index}.attn.c_attn")
        set_linear(layer.self_attention.linear[1], f"h.{index}.attn.c_proj")
        set_norm(layer.ffn.layer_norm, f"h.{index}.ln_2")
        set_linear(layer.ffn.linear_0, f"h.{index}.mlp.c_fc")
        set_linear(layer.ffn.linear_1, f"h.{index}.mlp.c_proj")
        fold_layer_norm(layer.self_attention.layer_norm, layer.self_attention.linear[0])
        fold_layer_norm(layer.ffn.layer_norm, layer.ffn.linear_0)
    # A term that all logits share changes no probability, but wastes the integers' range.
    decoder.projection.weight = decoder.projection.weight - decoder.projection.weight.mean(axis=0)
    decoder.projection.bias = np.zeros(config["vocab_size"], "f4")
    fold_layer_norm(decoder.layer_norm, decoder.projection)
    return spec


def fold_layer_norm(norm: Any, linear: Any) -> None:
    """Move the bias of `norm` into `linear`, and balance the gain between the two."""
    linear.bias = linear.bias + linear.weight @ norm.beta
    gain = np.sqrt(np.abs(norm.gamma)).clip(1e-3)
    linear.weight = linear.weight * gain
    norm.gamma, norm.beta = norm.gamma / gain, np.zeros_like(norm.beta)
