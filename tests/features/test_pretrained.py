"""Hugging Face encoders give their libraries' own features."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.made import encoded, pairs, photos, train, view
from xmsearch import InputError, load_model
from xmsearch.core.media import Media

pytestmark = pytest.mark.deep

TEXTS = ["A dog on a sofa.", "two cats", "Ein Hund läuft über die Wiese, 小狗", "dog " * 600]
SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}


@pytest.fixture(autouse=True)
def torch(tmp_path, monkeypatch):
    monkeypatch.setenv("XMSEARCH_CACHE", str(tmp_path / "cache"))
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    with torch.no_grad():
        yield torch


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers")


@pytest.fixture
def bert(tmp_path, transformers):
    """A tiny text model's folder."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "dog", "on", "sofa", "two", "cats"]
    transformers.BertTokenizer({word: place for place, word in enumerate(words)}).save_pretrained(tmp_path / "bert")
    transformers.BertModel(transformers.BertConfig(vocab_size=11, **SMALL)).save_pretrained(tmp_path / "bert")
    return tmp_path / "bert"


def downloaded(name):
    """The folder of a model that is in Hugging Face's cache. Tests download nothing."""
    weights = pytest.importorskip("huggingface_hub").try_to_load_from_cache(name, "model.safetensors")
    if not isinstance(weights, str):
        pytest.skip(f"needs {name} in Hugging Face's cache")
    return str(Path(weights).parent)


def ours(kind, values, name):
    return encoded(Media(kind, values), str(name)).encoded[str(name)]


def test_an_image_model(tmp_path, transformers):
    name, paths = "facebook/dinov2-small", photos(tmp_path, 2)
    folder = downloaded(name)
    batch = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")(
        list(map(Image.open, paths)), return_tensors="pt"
    )
    output = transformers.AutoModel.from_pretrained(folder)(**batch)
    np.testing.assert_allclose(ours("image", paths, name), output.pooler_output, atol=1e-4)
    both = np.hstack([output.last_hidden_state[:, 0], output.last_hidden_state[:, 1:].mean(dim=1)])
    np.testing.assert_allclose(ours("image", paths, f"{name}#cls+mean"), both, atol=1e-4)
    with pytest.raises(InputError, match="cannot encode texts"):
        ours("text", TEXTS, folder)


def test_a_sentence_model_and_then_its_cache_without_pytorch():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    theirs = pytest.importorskip("sentence_transformers").SentenceTransformer(downloaded(name)).encode(TEXTS)
    np.testing.assert_allclose(ours("text", TEXTS, name), theirs, atol=1e-4)
    again = (
        "import sys; from tests.made import Media, encoded\n"
        f"encoded(Media('text', {TEXTS[:2]}), {name!r}, run=None); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", again], check=True, cwd=Path(__file__).parents[2])


def test_a_dual_model(tmp_path, transformers):
    name, paths = "google/siglip-base-patch16-224", photos(tmp_path, 1)
    folder = downloaded(name)
    processor = transformers.AutoProcessor.from_pretrained(folder, backend="pil")
    model = transformers.AutoModel.from_pretrained(folder)
    images = model.get_image_features(**processor(images=Image.open(paths[0]), return_tensors="pt"))
    texts = model.get_text_features(**processor(text=TEXTS, padding="max_length", truncation=True, return_tensors="pt"))
    np.testing.assert_allclose(ours("image", paths, name), images.pooler_output, atol=1e-4)
    np.testing.assert_allclose(ours("text", TEXTS, name), texts.pooler_output, atol=1e-4)


def test_every_pooling_and_step_of_a_sentence_model(bert, tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer import modules

    modes = modules.Pooling.POOLING_MODES
    steps = [modules.Transformer(str(bert), max_seq_length=9), modules.Pooling(8, modes), modules.Dense(48, 5)]
    theirs = library.SentenceTransformer(
        modules=[*steps, modules.Normalize()], prompts={"query": "two "}, default_prompt_name="query"
    )
    theirs.save(str(tmp_path / "sentence"), create_model_card=False)
    np.testing.assert_allclose(ours("text", TEXTS, tmp_path / "sentence"), theirs.encode(TEXTS), atol=1e-5)
    np.testing.assert_allclose(
        ours("text", TEXTS, bert), library.SentenceTransformer(str(bert)).encode(TEXTS), atol=1e-5
    )


def test_a_classifier_gives_its_class_token_and_no_random_pooler(tmp_path, transformers):
    classifier = transformers.ViTForImageClassification(transformers.ViTConfig(image_size=32, **SMALL)).eval()
    processor, paths = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}), photos(tmp_path, 2)
    classifier.save_pretrained(tmp_path / "vit")
    processor.save_pretrained(tmp_path / "vit")
    states = classifier.vit(**processor(list(map(Image.open, paths)), return_tensors="pt")).last_hidden_state
    np.testing.assert_allclose(ours("image", paths, tmp_path / "vit"), states[:, 0], atol=1e-5)


def test_pickles_remote_code_and_missing_weights_are_refused(bert):
    config = json.loads((bert / "config.json").read_text())
    (bert / "own.py").write_text("raise SystemExit('remote code ran')")
    for changes, said in [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}, "code of its own"),
        ({"num_hidden_layers": 2}, "lacks 16 of the network's weights"),
    ]:
        (bert / "config.json").write_text(json.dumps(config | changes))
        with pytest.raises(InputError, match=said):
            ours("text", TEXTS, bert)
    (bert / "model.safetensors").rename(bert / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        ours("text", TEXTS, bert)


def test_a_model_follows_its_weights_and_refuses_others(bert, tmp_path, transformers, monkeypatch):
    numbers = pairs(4)[1]
    model = train(view(Media("text", TEXTS), str(bert)), numbers)
    expected, before = model.similarity(TEXTS, numbers), ours("text", TEXTS, bert)
    model.save(tmp_path / "saved")
    (tmp_path / "elsewhere").mkdir()
    moved = Path(shutil.move(bert, tmp_path / "elsewhere"))
    monkeypatch.chdir(moved.parent)
    np.testing.assert_allclose(load_model(tmp_path / "saved").similarity(TEXTS, numbers), expected, atol=1e-5)
    transformers.BertModel(transformers.BertConfig(vocab_size=11, **SMALL)).save_pretrained(moved)
    with pytest.raises(InputError, match="other weights"):
        load_model(tmp_path / "saved").similarity(TEXTS, numbers)
    assert not np.allclose(ours("text", TEXTS, moved), before)
