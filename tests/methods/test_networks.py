"""The PyTorch methods: losses against formulas in NumPy, and the trainer against a plain PyTorch loop.

On a machine with a GPU these run on it.
"""

from itertools import islice, product

import numpy as np
import pytest
import scipy.linalg
from scipy.special import logsumexp
from sklearn.metrics.pairwise import cosine_similarity

from xmsearch import CCA, DSCMR, DeepCCA, InfoNCE
from xmsearch.core.errors import XmsearchError

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.deep

rng = np.random.default_rng(0)
N = 40
LABELS = np.arange(N) % 4
SEVERAL_LABELS = np.column_stack([np.eye(4)[LABELS], rng.random(N) < 0.2]).astype(bool)
LATENT = 2 * np.eye(6)[LABELS] + rng.normal(size=(N, 6)) * 0.7
X, Y = (5 + LATENT @ rng.normal(size=(6, d)) + 0.3 * rng.normal(size=(N, d)) for d in (9, 7))

FROZEN = {"dropout": 0.0, "learning_rate": 1e-30, "batch_size": N, "epochs": 1, "n_hidden": 16, "n_components": 5}
"""One batch that moves no weight, so that the loss is that of the networks that ``embed`` uses."""

each_network = pytest.mark.parametrize("method", [InfoNCE, DeepCCA, DSCMR])
each_kind_of_label = pytest.mark.parametrize("labels", [LABELS, SEVERAL_LABELS], ids=["one label", "several labels"])


def indicators(labels):
    return np.eye(4)[labels] if labels.ndim == 1 else labels.astype(float)


def sharing(labels):
    return indicators(labels) @ indicators(labels).T > 0


@each_kind_of_label
@pytest.mark.parametrize(("head", "supervised"), list(product(["linear", "mlp"], [False, True])))
def test_infonce_and_siglip_losses(head, supervised, labels):
    settings = {"head": head, "supervised": supervised, "temperature": 0.3, **FROZEN}
    model = InfoNCE(**settings).fit(X, Y, labels)
    logits = cosine_similarity(model.embed(X, "x"), model.embed(Y, "y")) / 0.3
    matches = sharing(labels) if supervised else np.eye(N, dtype=bool)

    by_row = [logsumexp(logits[i]) - logits[i, matches[i]].mean() for i in range(N)]
    by_column = [logsumexp(logits[:, j]) - logits[matches[:, j], j].mean() for j in range(N)]
    assert model.history_["loss"] == pytest.approx([np.mean(by_row + by_column)], rel=1e-5)

    siglip = np.logaddexp(0, -np.where(matches, 1, -1) * (logits - np.log(N))).sum() / N
    assert InfoNCE(loss="siglip", **settings).fit(X, Y, labels).history_["loss"] == pytest.approx([siglip], rel=1e-5)


def test_infonce_ignores_labels_unless_it_is_supervised():
    with_labels = InfoNCE(supervised=False, epochs=3).fit(X, Y, LABELS)
    np.testing.assert_array_equal(with_labels.embed(X, "x"), InfoNCE(epochs=3).fit(X, Y).embed(X, "x"))


def test_dcca_loss_is_the_trace_norm_of_the_whitened_cross_covariance():
    from xmsearch.solvers.deep.losses import total_correlation

    def inverse_root(rows):
        covariance = np.cov(rows.T)
        ridge = 0.1 * covariance.diagonal().mean() * np.eye(len(covariance))
        return np.linalg.inv(scipy.linalg.sqrtm(covariance + ridge))

    cross = np.cov(X.T, Y.T)[:9, 9:]
    expected = np.linalg.norm(inverse_root(X) @ cross @ inverse_root(Y), "nuc")
    assert total_correlation(torch.tensor(X), torch.tensor(Y), 0.1).item() == pytest.approx(expected, rel=1e-6)


def test_dcca_embeds_as_the_canonical_variates_that_its_loss_measures():
    model = DeepCCA(ridge=1e-6, **FROZEN).fit(X, Y)
    u, v = model.embed(X, "x"), model.embed(Y, "y")
    np.testing.assert_allclose(u.T @ u / N, np.eye(5), atol=1e-3)
    np.testing.assert_allclose(u.T @ v / N, np.diag(model.correlations_), atol=1e-4)
    assert model.history_["loss"] == pytest.approx([-model.correlations_.sum()], rel=1e-4)


def test_dcca_finds_a_relation_that_cca_cannot():
    x, new_x = np.random.default_rng(1).uniform(-1, 1, (2, 300, 1))

    def correlation(model):
        model.fit(x, x**2)
        return np.corrcoef(model.embed(new_x, "x")[:, 0], model.embed(new_x**2, "y")[:, 0])[0, 1]

    assert abs(correlation(CCA(n_components=1))) < 0.3
    assert correlation(DeepCCA(n_components=1, dropout=0.0, epochs=30)) > 0.95


@each_kind_of_label
def test_dscmr_trains_as_a_plain_pytorch_loop_does(labels):
    from xmsearch.solvers.deep.trainer import Trainer

    nn, start = torch.nn, Trainer(seed=0, dropout=0.0)
    shapes = [(16, 5), (5, indicators(labels).shape[1]), (9, 16), (7, 16)]
    common, classifier, first_x, first_y = layers = nn.ModuleList(nn.Linear(*shape) for shape in shapes)
    for layer, shape in zip(layers, shapes, strict=True):
        layer.load_state_dict(start.layer(*shape)._asdict())
    groups = [
        {"params": [layer.weight for layer in layers], "weight_decay": 0.5},
        {"params": [layer.bias for layer in layers], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, lr=0.01)
    x, y = (torch.tensor((rows - rows.mean(axis=0)) / np.sqrt(rows.var(axis=0).mean())).float() for rows in (X, Y))
    targets, similar = torch.tensor(indicators(labels)).float(), torch.tensor(sharing(labels)).float()

    def same_class_loss(a, b):
        theta = nn.functional.cosine_similarity(a[:, None], b[None], dim=2) / 2
        return (torch.log(1 + torch.exp(theta)) - similar * theta).mean()

    losses = []
    for _ in range(8):
        u, v = common(first_x(x).relu()), common(first_y(y).relu())
        loss = sum((classifier(each) - targets).square().sum(dim=1).sqrt().mean() for each in (u, v))
        loss += 0.7 * (same_class_loss(u, u) + same_class_loss(u, v) + same_class_loss(v, v))
        loss += 0.2 * (u - v).square().sum(dim=1).sqrt().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())

    settings = FROZEN | {"epochs": 8, "learning_rate": 0.01}
    model = DSCMR(alpha=0.7, beta=0.2, weight_decay=0.5, **settings).fit(X, Y, labels)
    assert model.history_["loss"] == pytest.approx(losses, rel=1e-4)
    np.testing.assert_allclose(model.embed(Y, "y"), common(first_y(y).relu()).detach(), atol=1e-3)


def test_dropout_zeroes_its_share_and_keeps_the_mean():
    from xmsearch.solvers.deep.trainer import Head, Layer, Trainer

    trainer = Trainer(seed=0, dropout=0.25)
    ones, identity = trainer.tensor(np.ones((200, 100))), trainer.tensor(np.eye(100))
    head = Head(None, ones, [Layer(identity, trainer.tensor(np.zeros(100)))])
    outputs = trainer.forward(head, trainer.tensor(np.arange(200))).cpu().numpy()
    assert np.mean(outputs == 0) == pytest.approx(0.25, abs=0.01)
    assert outputs.mean() == pytest.approx(1, abs=0.02)
    assert (head.outputs() == 1).all()


def test_an_epoch_takes_every_row_once_in_even_batches():
    from xmsearch.solvers.deep.trainer import Trainer

    trainer, batches = Trainer(seed=0, dropout=0.0), []
    weight = trainer.parameter(1.0)

    def loss_of(batch):
        batches.append(batch.tolist())
        return weight**2

    list(islice(trainer.epochs(loss_of, 101, batch_size=50, rate=0.1, decay=0.0), 2))
    assert list(map(len, batches)) == [34, 34, 33] * 2
    assert sorted(np.concatenate(batches[:3])) == list(range(101))
    assert batches[0] != batches[3]


@each_network
def test_fewer_epochs_give_the_model_that_a_longer_run_had_whatever_runs_in_between(method):
    longer, other = method(epochs=9, batch_size=16), method(random_state=1).steps(X, Y, LABELS)
    steps = longer.steps(X, Y, LABELS)
    with torch.no_grad():
        for seed in range(4):
            next(steps), next(other), torch.manual_seed(seed)
    kept = longer.networks_[0]
    list(steps)
    shorter = method(epochs=4, batch_size=16).fit(X, Y, LABELS)
    np.testing.assert_array_equal(shorter.embed(X, "x"), kept.transform(X))
    assert not np.array_equal(shorter.embed(X, "x"), longer.embed(X, "x"))


@each_network
def test_it_trains_on_a_gpu_if_one_is_visible_and_leaves_the_global_generator_alone(method):
    before = torch.get_rng_state()
    assert method(epochs=1).fit(X, Y, LABELS).device_ == ("cuda" if torch.cuda.is_available() else "cpu")
    assert torch.equal(torch.get_rng_state(), before)


def test_divergence_names_its_remedy():
    with pytest.raises(XmsearchError, match=r"diverged.*learning_rate"):
        DSCMR(learning_rate=1e30, epochs=10).fit(X, Y, LABELS)
