"""PyTorch's objects in a method's state are saved without pickle."""

import functools
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from tests.made import pairs, train
from xmsearch import InputError, load_model
from xmsearch.core.hashing import digest

pytestmark = pytest.mark.deep

X, Y = pairs()
NETWORK = """
import collections
import torch
from torch import nn
from xmsearch import Matcher

class Tower(nn.Module):
    def __init__(self, width, shared):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(width, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(0.5), shared)
        self.recurrent = nn.GRU(8, 8)
        self.attention = nn.TransformerEncoderLayer(8, 2, 8)
        self.squash = torch.tanh
        self.register_buffer("shift", torch.randn(8, 2).T[0], persistent=False)

    def forward(self, rows):
        return self.squash(self.attention(self.recurrent(self.body(rows)[None])[0]))[0] + self.shift

class Network(Matcher):
    def fit(self, X, Y):
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.place_, self.dtype_, shared = torch.device(self.device), torch.float32, nn.Linear(8, 8)
        self.towers_ = nn.ModuleDict({"x": Tower(X.shape[1], shared), "y": Tower(Y.shape[1], shared)}).to(self.device)
        self.scale_ = torch.tensor(2.0, dtype=torch.bfloat16, device=self.device)
        self.generator_ = torch.Generator().manual_seed(1)
        self.optimiser_ = torch.optim.Adam(self.towers_.parameters())
        self.schedule_ = torch.optim.lr_scheduler.CosineAnnealingLR(self.optimiser_, 5)
        (self.forward(X, "x") - self.forward(Y, "y")).square().mean().backward()
        self.optimiser_.step()
        self.best_ = collections.deque([self.towers_.eval().state_dict()], 3)
        return self

    def forward(self, rows, view):
        rows = torch.as_tensor(rows, dtype=self.dtype_, device=self.device).to(self.place_)
        return self.towers_[view](rows) * self.scale_

    def embed(self, data, view):
        return self.forward(data, view).detach().cpu().numpy()
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.backends.cudnn.allow_tf32", False)  # or a GPU rounds more than the CPU
    pytest.importorskip("torch").manual_seed(0)
    (tmp_path / "network.py").write_text(NETWORK)
    return train(X, Y, "network.py:Network", tmp_path)


def test_a_network_gives_its_scores_in_a_new_process_with_no_gpu(model, tmp_path):
    model.save(tmp_path / "saved")
    (tmp_path / "network.py").unlink()
    assert sorted(os.listdir(tmp_path / "saved")) == ["arrays.npz", "model.json", "tensors.safetensors"]  # noqa: PTH208
    assert "skops" not in (tmp_path / "saved" / "model.json").read_text()
    np.savez(tmp_path / "rows.npz", X=X, Y=Y)
    program = (
        "import numpy as np, xmsearch\n"
        "np.save('scores.npy', xmsearch.load_model('saved', trust_code=True).similarity(**np.load('rows.npz')))"
    )
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=no_gpu, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy"), model.similarity(X, Y), atol=1e-4)


def test_what_was_on_a_gpu_loads_where_there_is_none(model, monkeypatch):
    files = model.files()
    header = json.loads(files["model.json"].replace(b'"device": "cpu"', b'"device": {"device_name": "cpu"}', 1))
    header = json.loads(json.dumps(header).replace('"cpu"', '"cuda"'))
    header["checksum"] = digest({key: header[key] for key in header.keys() - {"format", "xmsearch", "checksum"}})
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    loaded = model.from_files(files | {"model.json": json.dumps(header).encode()}, trust_code=True)
    np.testing.assert_allclose(loaded.similarity(X, Y), model.similarity(X, Y), atol=1e-4)


def test_tied_weights_stay_tied_and_old_tensors_are_removed(model, tmp_path):
    model.save(tmp_path / "saved")
    matcher = load_model(tmp_path / "saved", trust_code=True).matcher
    assert matcher.towers_["x"].body[4] is matcher.towers_["y"].body[4]
    assert matcher.optimiser_.param_groups[0]["params"][0] is next(matcher.towers_.parameters())
    assert matcher.best_[0]["x.body.0.bias"].equal(model.matcher.towers_["x"].body[0].bias)
    train(X, Y).save(tmp_path / "saved")
    assert not (tmp_path / "saved" / "tensors.safetensors").exists()


def test_what_cannot_be_saved_is_named(model):
    import torch

    tower = model.matcher.towers_["y"]
    for value, said in [
        (lambda rows: rows, "a lambda"),
        (torch.eye(2).to_sparse(), "a sparse"),
        (functools.partial(np.add, torch.ones(2)), "a partial"),
    ]:
        tower.squash = value
        with pytest.raises(InputError, match=rf"self\.towers_\.y\.squash is {said}"):
            model.files()
