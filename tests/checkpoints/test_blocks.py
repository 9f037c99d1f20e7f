import json
import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file

from moonlet import FeedForward

EXAMPLE = Path(__file__).parents[2] / "examples" / "distilgpt2.py"
SIZES = {"vocab_size": 50, "hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
TOKENS = {"bos_token_id": 0, "eos_token_id": 0}
LLAMA = hf.LlamaConfig(**SIZES, intermediate_size=136, rms_norm_eps=0.3)
torch.set_num_threads(1)


def before(norm):
    return lambda layer, x: (layer.mlp(x), x + layer.mlp(getattr(layer, norm)(x)))


def bert(layer, x):
    return layer.output.dense(layer.intermediate(x)), layer.feed_forward_chunk(x)


def distilbert(layer, x):
    return layer.ffn(x), layer.output_layer_norm(x + layer.ffn(x))


# The config, the block's prefix, and its layer's outputs without and with the norm and residual.
FAMILIES = {
    "gpt2": (hf.GPT2Config(**SIZES, **TOKENS, layer_norm_epsilon=0.3), "h.1.mlp", before("ln_2")),
    "square gpt2": (hf.GPT2Config(**SIZES, **TOKENS, n_inner=48), "h.1.mlp", before("ln_2")),
    "turned gpt2": (hf.GPTBigCodeConfig(**SIZES, **TOKENS), "h.1.mlp", before("ln_2")),
    "bert": (hf.BertConfig(**SIZES, intermediate_size=70), "encoder.layer.1", bert),
    "distilbert": (
        hf.DistilBertConfig(**SIZES, hidden_dim=70),
        "transformer.layer.1.ffn",
        distilbert,
    ),
    "llama": (LLAMA, "layers.1.mlp", before("post_attention_layernorm")),
}


def saved(config, folder, dtype=torch.float32, **options):
    torch.manual_seed(0)
    model = hf.AutoModel.from_config(config, dtype=torch.float32).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    model.to(dtype).save_pretrained(folder, **options)
    return model.float()


def error(ours, theirs):
    theirs = theirs.detach().numpy()
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def downloaded(name):
    try:
        return snapshot_download(name, allow_patterns=["*.json", "*.txt", "model*.safetensors"])
    except OSError as failure:
        pytest.skip(f"{name} cannot be downloaded: {failure}")


def summary(*arguments):
    command = [os.environ["MOONLET_COMMAND"], "summary", *map(str, arguments)]
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("family", FAMILIES)
def test_sharded_checkpoints_match_transformers(family, dtype, tmp_path):
    config, prefix, outputs = FAMILIES[family]
    model = saved(config, tmp_path, dtype, max_shard_size="10KB")
    assert (tmp_path / "model.safetensors.index.json").exists()
    x = torch.randn(2, 5, 48)
    bare, whole = outputs(model.get_submodule(prefix.removesuffix(".mlp").removesuffix(".ffn")), x)
    for weights, allowed in {"float32": 2e-6, "bfloat16": 6e-3, "int8": 2e-2}.items():
        block = FeedForward.from_safetensors(tmp_path, prefix, weights=weights)
        assert block.weights == weights
        assert error(block(x), bare) < allowed
    block = FeedForward.from_safetensors(tmp_path, prefix, norm=True, residual=True)
    assert error(block(x), whole) < 2e-6
    counts = json.loads(summary(tmp_path, "--json"))
    assert counts["parameters"] == model.num_parameters()
    assert counts["blocks"][1]["prefix"] == prefix


def tiny(model_type, **more):
    sizes = {"intermediate_size": 70, "num_key_value_heads": 2, "head_dim": 24, "pad_token_id": 0}
    return hf.AutoConfig.for_model(model_type, **SIZES | TOKENS | sizes | more)


def bare(layer, x):
    return layer.mlp(x), None


def mpnet(layer, x):
    hidden = layer.intermediate(x)
    return layer.output.dense(hidden), layer.output(hidden, x)


def edit_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


RELATIVES = {
    "gpt_neo": ("h.1", before("ln_2")),
    "mpnet": ("encoder.layer.1", mpnet),
    **dict.fromkeys(["camembert", "electra", "roberta", "xlm-roberta"], ("encoder.layer.1", bert)),
    **dict.fromkeys(["mistral", "qwen2", "qwen3", "smollm3"], ("layers.1", FAMILIES["llama"][2])),
    **dict.fromkeys(["gemma", "gemma2", "gemma3_text", "starcoder2"], ("layers.1", bare)),
    **dict.fromkeys(["cohere", "granite", "olmo2", "stablelm"], ("layers.1", bare)),
}


@pytest.mark.parametrize("model_type", RELATIVES)
def test_each_other_accepted_type_matches_transformers(model_type, tmp_path):
    place, outputs = RELATIVES[model_type]
    more = (
        {"attention_types": [[["global"], 2]], "num_layers": 2} if model_type == "gpt_neo" else {}
    )
    x = torch.randn(2, 5, 48)
    plain, whole = outputs(saved(tiny(model_type, **more), tmp_path).get_submodule(place), x)
    prefix = place if place.startswith("encoder") else place + ".mlp"
    assert error(FeedForward.from_safetensors(tmp_path, prefix)(x), plain) < 2e-6
    if whole is None:
        with pytest.raises(ValueError, match="without its norm"):
            FeedForward.from_safetensors(tmp_path, prefix, norm=True)
    else:
        block = FeedForward.from_safetensors(tmp_path, prefix, norm=True, residual=True)
        assert error(block(x), whole) < 2e-6


def test_gemmas_published_configs_mean_the_tanh_form(tmp_path):
    x = torch.randn(5, 48)
    expected = saved(tiny("gemma"), tmp_path).layers[1].mlp(x)
    edit_config(tmp_path, lambda config: config.update(hidden_act="gelu"))
    assert error(FeedForward.from_safetensors(tmp_path, "1.mlp")(x), expected) < 2e-6

    vision = {**SIZES, "intermediate_size": 8, "image_size": 28, "patch_size": 14}
    for activation in ("silu", "gelu_pytorch_tanh"):
        text = tiny("gemma3_text", hidden_activation=activation)
        config = hf.Gemma3Config(text_config=text, vision_config=vision, mm_tokens_per_image=4)
        expected = saved(config, tmp_path).language_model.layers[1].mlp(x)
        if activation != "silu":
            edit_config(tmp_path, lambda config: config["text_config"].pop("hidden_activation"))
        assert error(FeedForward.from_safetensors(tmp_path, "1.mlp")(x), expected) < 2e-6


@pytest.mark.parametrize(
    ("family", "model_type"),
    [
        ("llama", "gemma3n_text"),
        ("llama", "falcon_h1"),
        ("llama", "bert"),
        ("bert", "mobilebert"),
        ("bert", "roberta-prelayernorm"),
        ("turned gpt2", "openai-gpt"),
    ],
)
def test_an_untested_type_needs_its_form_stated(family, model_type, tmp_path):
    config, prefix, _ = FAMILIES[family]
    saved(config, tmp_path)
    x = torch.randn(5, 48)
    expected = FeedForward.from_safetensors(tmp_path, prefix, activation="relu")(x)
    edit_config(tmp_path, lambda config: config.update(model_type=model_type))
    for options in ({}, {"activation": "relu", "norm": True, "epsilon": 1e-5}):
        with pytest.raises(ValueError, match=model_type):
            FeedForward.from_safetensors(tmp_path, prefix, **options)
    stated = FeedForward.from_safetensors(tmp_path, prefix, activation="relu")
    assert np.array_equal(stated(x), expected)


def test_gradients_match_autograd(tmp_path):
    config, prefix, outputs = FAMILIES["llama"]
    layer = saved(config, tmp_path).layers[1]
    x, grad = torch.randn(7, 48, requires_grad=True), torch.randn(7, 48)
    outputs(layer, x)[1].backward(grad)
    block = FeedForward.from_safetensors(tmp_path, prefix, norm=True, residual=True)
    for _ in range(2):
        of_input, named = block.gradients(x.detach(), grad)
        assert error(of_input, x.grad) < 1e-5
        assert error(named["gate.weight"], layer.mlp.gate_proj.weight.grad.T) < 1e-5
        assert error(named["norm.scale"], layer.post_attention_layernorm.weight.grad) < 1e-5


def test_a_block_trains_pickles_and_converts():
    x = np.random.default_rng(0).normal(size=(512, 8))
    y = x + x * x[:, ::-1]
    block = FeedForward(8, 64, activation="silu", gated=True, residual=True)
    losses = block.fit(x, y, epochs=40, batch_size=32, learning_rate=0.01)
    assert len(losses) == 40 and np.mean((block(x) - y) ** 2) < 0.05 * losses[0]
    assert np.array_equal(pickle.loads(pickle.dumps(block))(x), block(x))
    narrow = block.with_weights("int8")
    assert error(narrow(x), torch.from_numpy(block(x))) < 0.03
    assert narrow(x[0]).shape == (8,) and narrow(x[:0]).shape == (0, 8)
    for refused in (lambda: narrow.fit(x, y), lambda: pickle.dumps(narrow), narrow.parameters):
        with pytest.raises(ValueError, match=r"int8.*float32"):
            refused()
    with pytest.raises(ValueError, match="8 values"):
        block(x.T)


def test_errors_say_what_is_there(tmp_path):
    saved(LLAMA, tmp_path)
    file = tmp_path / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(file).items()}

    def refused(message, prefix="0.mlp", changes=None, **options):
        save_file(tensors | (changes or {}), file)
        with pytest.raises(ValueError, match=message):
            FeedForward.from_safetensors(file, prefix, **options)

    up = "layers.0.mlp.up_proj.weight"
    refused(r"prefixes:\n  layers.0.mlp\n  layers.1.mlp", "h.0.mlp")
    refused("prefixes", "mlp")
    refused(r"\[135, 48\]", changes={up: torch.zeros(135, 48)})
    refused('holds "I8"', changes={up: torch.zeros(136, 48, dtype=torch.int8)})
    refused("weight_scale", changes={up + "_scale": torch.ones(1)})
    refused("float32, bfloat16, int8", weights="int4")
    (tmp_path / "config.json").write_text('{"model_type": "gemma", "hidden_act": "gelu"}')
    refused("without its norm", norm=True)
    (tmp_path / "config.json").unlink()
    refused("names the activation")
    refused("epsilon", activation="silu", norm=True)
    tensors = {"blocks.0.w1": torch.ones(1)}
    refused("it has:\n  blocks.0.w1", "blocks.0")
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(ValueError, match="cut short"):
        FeedForward.from_safetensors(file, "blocks.0")


def test_only_the_blocks_own_shards_are_needed(tmp_path):
    saved(LLAMA, tmp_path, max_shard_size="10KB")
    index = tmp_path / "model.safetensors.index.json"
    shard = json.loads(index.read_text())["weight_map"]["layers.0.mlp.up_proj.weight"]
    (tmp_path / shard).unlink()
    assert FeedForward.from_safetensors(index, "layers.1.mlp").parameter_count == 3 * 48 * 136
    with pytest.raises(ValueError, match=shard):
        FeedForward.from_safetensors(index, "layers.0.mlp")
    index.write_text(index.read_text().replace(shard, f"../{shard}"))
    with pytest.raises(ValueError, match="beside it"):
        FeedForward.from_safetensors(index, "layers.1.mlp")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("weights", "size"), [("float32", 4), ("bfloat16", 2), ("int8", 1)])
def test_loading_and_running_take_little_more_than_the_weights(weights, size, tmp_path):
    shapes = {"lin1.weight": (16384, 4096), "lin2.weight": (4096, 16384)}
    header, part = {}, 2 * 4096 * 16384
    for i, (name, shape) in enumerate(shapes.items()):
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [i * part, (i + 1) * part]}
    text = json.dumps(header).encode()
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(file.tell() + 2 * part)

    def memory(field):
        return 1024 * int(Path("/proc/self/status").read_text().split(field)[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    start = memory("VmRSS:")
    FeedForward.from_safetensors(tmp_path, "", activation="gelu", weights=weights)(
        np.ones((8, 4096))
    )
    assert 0.5 < (memory("VmHWM:") - start) / (part * size) < 1.1


def test_distilgpt2_writes_the_same_text(monkeypatch, capsys):
    folder = downloaded("distilbert/distilgpt2")
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), "--model", folder, "--tokens", "12"])
    with torch.no_grad():
        runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "float32, 113.3 MB: the same text" in capsys.readouterr().out
    assert "34.6% are in 6 feed-forward blocks" in summary(folder)


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("distilbert/distilgpt2", "h.5.mlp"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "layers.29.mlp"),
    ],
)
def test_published_blocks_match_transformers(name, prefix):
    folder = downloaded(name)
    model = hf.AutoModel.from_pretrained(folder, dtype=torch.float32)
    torch.manual_seed(0)
    x = torch.randn(20, model.config.hidden_size)
    block = FeedForward.from_safetensors(Path(folder, "model.safetensors"), prefix)
    assert error(block(x), model.get_submodule(prefix)(x)) < 2e-6
