"""What a sentence-transformers model does around its network, read from its module files."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

_MODES_BY_SWITCH = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
"""Older files have a switch for each mode. The results are joined in this order."""


@dataclass
class Recipe:
    """The defaults are for a model with no module files: the mean of its tokens."""

    folder: Path
    """Where the network and its tokenizer are."""
    max_length: int | None = None
    lower_case: bool = False
    prompt: str = ""
    modes: list[str] = field(default_factory=lambda: ["mean"])
    head: nn.Sequential = field(default_factory=nn.Sequential)
    """The steps after pooling."""


class _UnitLength(nn.Module):
    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return nn.functional.normalize(rows, dim=1)


def read_recipe(folder: Path) -> Recipe:
    """Raises ``ValueError`` for a step that is not known here, since leaving it out would give other features."""
    recipe = Recipe(folder)
    general = _settings(folder / "config_sentence_transformers.json")
    recipe.prompt = (general.get("prompts") or {}).get(general.get("default_prompt_name"), "")
    for module in _settings(folder / "modules.json"):
        place, step = folder / module["path"], module["type"].rpartition(".")[2]
        if not module["type"].startswith("sentence_transformers."):
            raise ValueError(f"its step {module['type']} is custom code")
        if step in ("Transformer", "CLIPModel"):
            settings = _settings(next(place.glob("sentence_*_config.json"), place / "sentence_bert_config.json"))
            recipe.folder, recipe.max_length = place, settings.get("max_seq_length")
            recipe.lower_case = settings.get("do_lower_case", False)
        elif step == "Pooling":
            settings = json.loads((place / "config.json").read_bytes())
            recipe.modes = _modes(settings)
            if recipe.prompt and not settings.get("include_prompt", True):
                raise ValueError("it pools without its prompt; call it from a function, as file.py:function")
        elif step == "Dense":
            recipe.head.extend(_dense(place))
        elif step == "Normalize":
            recipe.head.append(_UnitLength())
        elif step != "Dropout":
            raise ValueError(f"its step {step} is not supported; call it from a function, as file.py:function")
    return recipe


def _settings(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else {}


def _modes(settings: dict[str, Any]) -> list[str]:
    named = settings.get("pooling_mode")
    if named:
        return [named] if isinstance(named, str) else named
    return [mode for switch, mode in _MODES_BY_SWITCH.items() if settings.get(switch)] or ["mean"]


def _dense(place: Path) -> list[nn.Module]:
    settings = _settings(place / "config.json")
    if settings.get("use_residual"):
        raise ValueError("its residual Dense step is not supported; call it from a function, as file.py:function")
    linear = nn.Linear(settings["in_features"], settings["out_features"], bias=settings.get("bias", True))
    weights = load_file(place / "model.safetensors")
    linear.load_state_dict({name.removeprefix("linear."): weight for name, weight in weights.items()})
    return [linear, getattr(nn, settings.get("activation_function", "Tanh").rpartition(".")[2])()]


def pool_tokens(tokens: torch.Tensor, mask: torch.Tensor, modes: list[str]) -> torch.Tensor:
    """From texts × tokens × features to a row a text. ``mask`` is 0 at padding, on either side."""
    return torch.cat([_pool(tokens, mask, mode) for mode in modes], dim=1)


def _pool(tokens: torch.Tensor, mask: torch.Tensor, mode: str) -> torch.Tensor:
    texts, positions = torch.arange(len(tokens)), mask.cumsum(dim=1) * mask
    if mode == "cls":
        return tokens[texts, mask.argmax(dim=1)]
    if mode == "lasttoken":
        return tokens[texts, positions.argmax(dim=1)]
    if mode == "max":
        return tokens.masked_fill(mask[:, :, None] == 0, -torch.inf).amax(dim=1)
    weights = {"mean": mask, "mean_sqrt_len_tokens": mask, "weightedmean": positions}[mode][:, :, None].to(tokens.dtype)
    total = weights.sum(dim=1).clamp(min=1e-9)
    return (tokens * weights).sum(dim=1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)
