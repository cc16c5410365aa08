"""PyTorch's objects in a model's state. Tensors go to safetensors, and come back on a GPU only where there is one."""

from typing import TYPE_CHECKING, Any

import safetensors.torch
import torch

from xmsearch.models.serialise import Unsavable, Writer

if TYPE_CHECKING:
    from xmsearch.models.deserialise import Reader


def torch_node(value: Any, where: str, writer: Writer) -> dict[str, Any] | None:
    """The JSON for one of PyTorch's objects, or None for anything else."""
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.is_quantized or value.is_meta or torch.nn.parameter.is_lazy(value):
            raise Unsavable(where, "a sparse, quantised or uninitialised tensor", "keep an ordinary, dense one")
        writer.tensors.append(value.detach().cpu().clone(memory_format=torch.contiguous_format))
        node = {"tensor": len(writer.tensors) - 1, "on": value.device.type}
        return node | {"trainable": value.requires_grad} if isinstance(value, torch.nn.Parameter) else node
    if isinstance(value, torch.jit.ScriptModule):
        raise Unsavable(where, "a TorchScript module", "keep the module that it was made from")
    if isinstance(value, torch.nn.Module):
        if torch.nn.utils.parametrize.is_parametrized(value):
            remedy = "call torch.nn.utils.parametrize.remove_parametrizations on it when training ends"
            raise Unsavable(where, "a parametrised module", remedy)
        return writer.object_node(getattr(value, "_orig_mod", value), where)  # torch.compile wraps the module
    if isinstance(value, torch.device):
        return {"device": str(value)}
    if isinstance(value, torch.dtype):
        return {"dtype": str(value).removeprefix("torch.")}
    if isinstance(value, torch.Size):
        return {"size": list(value)}
    if isinstance(value, torch.Generator):
        state = value.get_state() if value.device.type == "cpu" else None
        return {"generator": value.initial_seed(), "on": value.device.type, "position": writer.write(state, where)}
    return None


def torch_value(node: dict[str, Any], reader: "Reader") -> Any:
    """What ``torch_node`` described."""
    match node:
        case {"tensor": place, "on": device, "trainable": trainable}:
            return torch.nn.Parameter(reader.tensors[place].to(_available(device)), requires_grad=trainable)
        case {"tensor": place, "on": device}:
            return reader.tensors[place].to(_available(device))
        case {"device": device}:
            return torch.device(_available(device))
        case {"device_name": device}:
            return _available(device)
        case {"dtype": name}:
            return getattr(torch, name)
        case {"size": sizes}:
            return torch.Size(sizes)
        case {"generator": seed, "on": device, "position": position}:
            generator = torch.Generator(_available(device)).manual_seed(seed)
            return generator if position is None else generator.set_state(reader.read(position))
    raise ValueError(f"it holds an unknown kind of value, {next(iter(node), None)!r}")


def _available(device: str) -> str:
    kind = device.partition(":")[0]
    present = (kind == "cuda" and torch.cuda.is_available()) or (kind == "mps" and torch.backends.mps.is_available())
    return kind if present else "cpu"


def pack_tensors(tensors: list[torch.Tensor]) -> bytes:
    return safetensors.torch.save({str(place): tensor for place, tensor in enumerate(tensors)})


def unpack_tensors(content: bytes) -> list[torch.Tensor]:
    by_place = safetensors.torch.load(content)
    return [by_place[str(place)] for place in range(len(by_place))]
