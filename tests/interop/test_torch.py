import json
import subprocess

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn

import moonlet

ROWS = torch.randn(60, 6, generator=torch.Generator().manual_seed(0))


def ready(*modules):
    """A network in evaluation mode, none of whose tensors has its first value."""
    torch.manual_seed(0)
    network = nn.Sequential(*modules)
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor += torch.rand_like(tensor) - (0 if "var" in name else 0.5)
    return network.eval().requires_grad_(False)


def every_module():
    activations = [
        *(nn.ReLU(), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Tanh(), nn.Sigmoid(), nn.Mish()),
        *(nn.LeakyReLU(), nn.LeakyReLU(0.2), nn.PReLU(6), nn.ELU(0.5), nn.SELU(), nn.CELU(2)),
        *(nn.Softplus(), nn.Softplus(2), nn.ReLU6(), nn.Hardtanh(-1, 2), nn.Hardswish()),
        *(nn.Hardsigmoid(), nn.LayerNorm(6), nn.BatchNorm1d(6), nn.Dropout()),
    ]
    return [nn.Sequential(nn.Linear(6, 6), activation) for activation in activations]


class Everything(nn.Module):
    """Scalers, a gated residual block, and each module on a branch where its errors show."""

    def __init__(self, more):
        super().__init__()
        self.register_buffer("mean", torch.zeros(6))
        self.gate, self.down, self.norm = nn.Linear(6, 8), nn.Linear(4, 6), nn.LayerNorm(6)
        self.branches = nn.ModuleList(every_module() + more)

    def forward(self, x):
        x = (x.view(x.size(0), -1) - self.mean) / 1.5
        a, b = self.gate(self.norm(x)).chunk(2, dim=-1)
        x = x + self.down(nn.functional.silu(a) * b)
        return torch.cat([branch(x) for branch in self.branches], 1).clamp(-3, 40) * 2 + 1


@pytest.mark.parametrize(("dynamo", "opset"), [(True, None), (True, 18), (False, 20), (False, 12)])
def test_both_exporters(command, agree, dynamo, opset):
    network = ready(Everything([nn.RMSNorm(6)] if dynamo else []))
    rows = 2 * ROWS.view(-1, 2, 3)
    any_rows = {"dynamic_shapes": ({0: "n"},)} if dynamo else {"dynamic_axes": {"x": {0: "n"}}}
    options = {"input_names": ["x"], **(any_rows if opset != 18 else {})}
    torch.onnx.export(network, (rows[:3],), "m.onnx", dynamo=dynamo, opset_version=opset, **options)
    command("import", "m.onnx")
    agree(command.predict("m.moonlet", rows.numpy()), network(rows))


def test_an_imported_model_is_like_any_other(command, agree):
    network = ready(
        nn.Linear(6, 16), nn.BatchNorm1d(16), nn.GELU(), nn.Linear(16, 3), nn.LogSoftmax(1)
    )
    torch.onnx.export(network, (ROWS[:1],), "m.onnx", dynamo=False, opset_version=13)
    table = pd.DataFrame(np.random.RandomState(0).normal(size=(600, 6)), columns=list("abcdef"))
    outputs = network(torch.tensor(table.to_numpy("f")))
    table["kind"] = np.array(list("xyz"))[outputs.argmax(1)]
    table.to_csv("own.csv", index=False)
    command("import", "m.onnx", "--columns", ",".join(table), "--classes", "x,y,z")
    agree(command.probabilities("m.moonlet", table), outputs.exp())

    def accuracy(model, data):
        return json.loads(command("eval", model, data, "--json"))["scores"]["accuracy"]

    assert accuracy("m.moonlet", "own.csv") == 1
    for names in [[], ["--columns", "a,b,c,d,e,f"]]:
        command("import", "m.onnx", "-o", "unnamed.moonlet", "--classes", "x,y,z", *names)
        assert accuracy("unnamed.moonlet", "own.csv") == 1
        command("train", "own.csv", "--from", "unnamed.moonlet", "--epochs", 1)
    table.reset_index().drop(columns="kind").to_csv("no_target.csv", index=False)
    command.refusal("eval", "unnamed.moonlet", "no_target.csv")
    table.assign(kind=np.where(table.a > 0, "x", "z")).to_csv("new.csv", index=False)
    command("train", "new.csv", "--from", "m.moonlet", "-o", "tuned.moonlet")
    assert accuracy("m.moonlet", "new.csv") < 0.8 < accuracy("tuned.moonlet", "new.csv")

    (command.folder / "main.c").write_text('#include "m.h"\nint main() { return m_self_test(); }')
    for options in [[], ["--int8", "--calibrate", "own.csv"]]:
        command("export", "m.moonlet", "-o", "m.h", *options)
        subprocess.run("cc main.c -lm && ./a.out", shell=True, check=True)


@pytest.mark.parametrize("module", [*every_module(), nn.Sequential(nn.Linear(6, 6), nn.RMSNorm(6))])
def test_from_torch(agree, module):
    network = ready(nn.Flatten(), module)
    agree(moonlet.from_torch(network, "regress").predict(3 * ROWS.numpy()), network(3 * ROWS))


def test_from_torch_makes_classifiers(agree):
    shared = nn.Tanh()
    network = ready(nn.Linear(6, 5), shared, nn.Linear(5, 5), shared, nn.Linear(5, 1, bias=False))
    model = moonlet.from_torch(network, columns=list("abcdef"), classes=["no", "yes"])
    frame = pd.DataFrame(ROWS.numpy(), columns=list("abcdef")).iloc[:, ::-1]
    agree(model.predict_proba(frame)[:, 1], network(ROWS).sigmoid())
    assert model.predict(frame).tolist() == np.where(network(ROWS)[:, 0] > 0, "yes", "no").tolist()


def test_from_torch_refuses_what_it_cannot_see():
    class Doubled(nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    hooked = nn.Linear(2, 2)
    hooked.register_forward_hook(lambda *_: 0)
    for module, words in [(Doubled(2, 2), "Doubled"), (hooked, "hooks"), (nn.GRU(2, 2), "GRU")]:
        with pytest.raises(ValueError, match=words):
            moonlet.from_torch(nn.Sequential(nn.Linear(2, 2), module))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_state_dict_needs_its_activations_named(command, agree, dtype):
    hidden = [module for _ in range(4) for module in (nn.Linear(6, 6), nn.SiLU(), nn.Dropout())]
    network = ready(*hidden, nn.Linear(6, 6), nn.BatchNorm1d(6), nn.SiLU(), nn.Linear(6, 2))
    save_file(nn.ModuleDict({"net": network.to(dtype)}).state_dict(), "m.safetensors")
    assert "--activation" in command.refusal("import", "m.safetensors")
    command("import", "m.safetensors", "--activation", "silu")
    agree(command.predict("m.moonlet", ROWS.numpy()), network.float()(ROWS))


def test_adjacent_linears_have_an_activation_only_in_a_module_list(command, agree):
    first, second, third = ready(nn.Linear(6, 5), nn.Linear(5, 2), nn.Linear(2, 3))
    low_rank = nn.Sequential(first, second, nn.Tanh(), third)
    listed = nn.Sequential(first, nn.Tanh(), second, nn.Tanh(), third)
    for saved, network in [
        (low_rank, low_rank),
        (nn.ModuleDict({"layers": nn.ModuleList([first, second, third])}), listed),
        (nn.ModuleDict({"fc1": first, "fc2": second, "fc3": third}), listed),
    ]:
        save_file(saved.state_dict(), "m.safetensors")
        command("import", "m.safetensors", "--activation", "tanh")
        agree(command.predict("m.moonlet", ROWS.numpy()), network(ROWS))


def test_a_state_dict_is_never_guessed_at(command, agree):
    network = ready(nn.Linear(6, 5), nn.ReLU(), nn.LayerNorm(5), nn.Dropout(), nn.Linear(5, 2))
    save_file(network.state_dict(), "m.safetensors")
    assert "2 activations" in command.refusal("import", "m.safetensors", "--activation", "relu")
    command("import", "m.safetensors", "--activation", "relu,linear,sigmoid")
    agree(command.probabilities("m.moonlet", ROWS.numpy()), network(ROWS).sigmoid())
    unordered = nn.ModuleDict({"hidden": nn.Linear(2, 2), "head": nn.Linear(2, 2)})
    save_file(unordered.state_dict(), "m.safetensors")
    assert "order" in command.refusal("import", "m.safetensors", "--activation", "relu")


def test_pytorch_loads_our_state_dict(command, agree):
    command("train", "--preset=plain", "--hidden=16,8", "--activation=gelu_tanh", "-o", "m.moonlet")
    printed = command("export", "m.moonlet", "-o", "m.safetensors")
    source = safe_open("m.safetensors", "pt").metadata()["sequential"]
    assert source in printed
    network = eval(source).requires_grad_(False)
    network.load_state_dict(load_file("m.safetensors"))
    rows = ROWS[:, :4] + torch.tensor([5.8, 3, 3.8, 1.2])
    rows[:4] += torch.diag(torch.tensor([300.0, -300, -1e4, 1e4]))
    agree(command.probabilities("m.moonlet", rows.numpy()), network(rows).softmax(1))
    command("import", "m.safetensors", "-o", "again.moonlet")
    agree(command.probabilities("again.moonlet", rows.numpy()), network(rows).softmax(1))


@pytest.mark.parametrize("width", [3, 1100])
def test_our_state_dict_keeps_its_bounds(command, agree, width):
    table = pd.DataFrame(np.random.RandomState(0).normal(size=(60, width))).add_prefix("x")
    table.assign(y=(table.x0 * 3.3).clip(0)).to_csv("t.csv", index=False)
    command("train", "t.csv", "--preset=plain", "--hidden=8", "--epochs=20", "-o", "m.moonlet")
    command("export", "m.moonlet", "-o", "m.safetensors")
    network = eval(safe_open("m.safetensors", "pt").metadata()["sequential"]).requires_grad_(False)
    network.load_state_dict(load_file("m.safetensors"))
    command("import", "m.safetensors", "-o", "again.moonlet")
    rows = table.assign(x0=table.x0 * 100)
    wanted = command.predict("m.moonlet", rows)
    agree(network(torch.tensor(rows.to_numpy("f"))), wanted)
    agree(command.predict("again.moonlet", rows), wanted)


def test_our_state_dict_bounds_only_the_targets_that_have_a_floor(command, agree):
    x = np.linspace(1, 2, 64, dtype="f")
    pd.DataFrame({"x": x, "amount": x - 1, "change": x - 1.5}).to_csv("t.csv", index=False)
    targets = ["--target=amount", "--target=change"]
    command("train", "t.csv", "-o", "m.moonlet", "--preset=plain", "--epochs=100", *targets)
    command("export", "m.moonlet", "-o", "m.safetensors")
    network = eval(safe_open("m.safetensors", "pt").metadata()["sequential"]).requires_grad_(False)
    network.load_state_dict(load_file("m.safetensors"))
    command("import", "m.safetensors", "-o", "again.moonlet")
    rows = torch.linspace(0, 2, 9).view(-1, 1)
    found = network(rows)
    assert found[0, 0] == 0 and found[0, 1] < 0
    agree(found, command.predict("m.moonlet", rows.numpy()))
    agree(found, command.predict("again.moonlet", rows.numpy()))


def test_our_state_dict_keeps_its_columns(command, agree, shop):
    shop[["age", "town", "visits"]].to_csv("shop.csv", index=False)
    command("train", "shop.csv", "--preset=plain", "--epochs=5")
    assert "ENCODED" in command("export", "shop.moonlet", "-o", "m.safetensors")
    command("import", "m.safetensors")
    agree(command.predict("m.moonlet", shop), command.predict("shop.moonlet", shop))
    command("train", "shop.csv", "--preset=tuned", "--epochs=1")
    assert "--preset plain" in command.refusal("export", "shop.moonlet", "-o", "m.safetensors")


def test_import_model(agree, tmp_path):
    network = ready(nn.Linear(6, 5), nn.Tanh(), nn.Linear(5, 3))
    save_file(network.state_dict(), tmp_path / "net.safetensors")
    model = moonlet.import_model(tmp_path / "net.safetensors", activation="tanh", classes=[7, 8, 9])
    agree(model.predict_proba(ROWS.numpy()), network(ROWS).softmax(1))
    assert model.classes_.tolist() == [7, 8, 9]
    torch.onnx.export(network, (ROWS,), tmp_path / "net.onnx", dynamo=False)
    model = moonlet.import_model(tmp_path / "net.onnx")
    agree(model.predict(ROWS.numpy()), network(ROWS))
    assert "`task='classify'`" in model.notes_[0] and "`targets`" in model.notes_[-1]
    with pytest.raises(ValueError, match="`activation='relu'`"):
        moonlet.import_model(tmp_path / "net.safetensors")
