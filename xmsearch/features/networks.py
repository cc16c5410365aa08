"""Running a Hugging Face model on texts or images, with the preprocessing and pooling that were published with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from xmsearch.core.errors import InputError
from xmsearch.features.pictures import rgb
from xmsearch.features.sentences import Recipe, pool_tokens, read_recipe

_TRUST_NOTHING: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


class Network:
    """A loaded model, on the GPU if this process sees one."""

    def __init__(self, folder: Path, kind: str, pooling: str | None, has_modules: bool) -> None:
        self.kind, self.pooling = kind, pooling
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.recipe = read_recipe(folder) if has_modules else Recipe(folder)
        self.recipe.head.to(self.device)
        self.model, self.has_pooler = _load_model(self.recipe.folder)
        self.model.to(self.device)
        self.is_dual = hasattr(self.model, "get_text_features") and hasattr(self.model, "get_image_features")
        if self.is_dual and pooling:
            raise ValueError("a dual encoder's texts and images are comparable only under its own pooling")
        if kind == "image":
            # Torchvision resizes a little differently, and the features must not depend on whether it is installed.
            self.processor = transformers.AutoImageProcessor.from_pretrained(
                self.recipe.folder, backend="pil", **_TRUST_NOTHING
            )
        else:
            self.processor = transformers.AutoTokenizer.from_pretrained(self.recipe.folder, **_TRUST_NOTHING)
            self.processor.pad_token = self.processor.pad_token or self.processor.eos_token

    def encode(self, values: list[Any]) -> np.ndarray:
        """A float32 row for each value."""
        encode_batch = self._images if self.kind == "image" else self._texts
        size = 8 if self.kind == "image" and self.device == "cpu" else 32  # more images outgrow the CPU's cache
        order = np.arange(len(values))
        if self.kind == "text":  # texts of like length need little padding
            tokens = self.processor(values, verbose=False)["input_ids"]
            order = np.argsort(list(map(len, tokens)), kind="stable")
        values = [values[place] for place in order]
        # TF32 would leave a GPU's features a thousandth away from a CPU's.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            batches = [encode_batch(values[start : start + size]) for start in range(0, len(values), size)]
            return self.recipe.head(torch.cat(batches)).cpu().numpy()[np.argsort(order)]

    def _texts(self, texts: list[str]) -> torch.Tensor:
        config = self.model.config.get_text_config()
        texts = [self.recipe.prompt + text for text in texts]
        batch = self.processor(
            [text.lower() for text in texts] if self.recipe.lower_case else texts,
            # SigLIP pools at the last place, so it needs the full length that it was trained with.
            padding="max_length" if config.model_type.startswith("siglip") else True,
            truncation=True,
            max_length=self.recipe.max_length or _longest(self.processor, config),
            return_tensors="pt",
        ).to(self.device)
        if self.is_dual:
            return self.model.get_text_features(**batch).pooler_output
        modes = self.pooling.split("+") if self.pooling else self.recipe.modes
        return pool_tokens(self.model(**batch).last_hidden_state, batch["attention_mask"], modes)

    def _images(self, images: list[Any]) -> torch.Tensor:
        batch = self.processor(images=[rgb(image) for image in images], return_tensors="pt").to(self.device)
        if self.is_dual:
            return self.model.get_image_features(**batch).pooler_output
        output = self.model(**batch)
        if not self.pooling and self.has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        if states.ndim == 4:  # a map of channels, which has no class token
            return states.mean(dim=(2, 3))
        first_patch = 1 + getattr(self.model.config, "num_register_tokens", 0)
        pooled = {"cls": states[:, 0], "mean": states[:, first_patch:].mean(dim=1)}
        return torch.cat([pooled[mode] for mode in (self.pooling or "cls").split("+")], dim=1)


@lru_cache(maxsize=2)
def load_network(folder: Path, kind: str, pooling: str | None, has_modules: bool, revision: str) -> Network:
    """The last two stay loaded, for the next chunk or query. ``revision`` tells a folder's new files from its old."""
    try:
        with _quietly():
            return Network(folder, kind, pooling, has_modules)
    except Exception as error:
        reason = " ".join(str(error).split()).partition("Please pass the argument")[0]
        if "custom code" in reason:
            reason = "it needs code of its own, which xmsearch never runs; call it from a function, as file.py:function"
        raise InputError(f"the model in {folder} cannot encode {kind}s: {reason}") from None


@contextmanager
def _quietly() -> Iterator[None]:
    """Without Transformers' progress bars, and its report of unused weights, which every classifier has."""
    logging = transformers.utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def _load_model(folder: Path) -> tuple[Any, bool]:
    """Also whether its pooler was trained. Transformers fills what a file lacks with random numbers."""
    model, report = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **_TRUST_NOTHING
    )
    missing = sorted(report["missing_keys"])
    needed = [name for name in missing if not name.startswith(("pooler.", "decoder.")) and "mask_token" not in name]
    if needed:
        raise ValueError(f"its file lacks {len(needed)} of the network's weights, such as {needed[0]}")
    if hasattr(model.config, "mask_ratio"):
        model.config.mask_ratio = 0.0  # a masked autoencoder would hide random patches
    encoder = model.get_encoder() if hasattr(model, "decoder") else model
    return encoder.eval(), not any(name.startswith("pooler.") for name in missing)


def _longest(tokenizer: Any, config: Any) -> int:
    """The most tokens that the model takes. A tokenizer that does not know gives a huge number."""
    places = getattr(config, "max_position_embeddings", None) or 512
    if tokenizer.model_max_length < 10**9:
        return min(tokenizer.model_max_length, places)
    return places - 2 if "roberta" in config.model_type else places  # RoBERTa numbers its places from 2
