"""A checkpoint's archive: Stable-Baselines3's own, with our state and arrays added."""

import io
import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from railgrind.agents.training.portable import portable
from railgrind.common.errors import InputError
from railgrind.common.files.writing import replacing

Arrays = dict[str, Any]

_OWN_OPTIMISER = "soap.pt"  # SB3 would load any member that ends in .pth


class UnusableCheckpoint(InputError):
    """It is missing, damaged or foreign, so another one may stand in for it."""


@dataclass(frozen=True)
class Checkpoint:
    state: dict[str, Any]
    arrays: dict[str, Arrays]  # by the names of their .npz members
    tensors: dict[str, Any]  # by the names of their .pth members


def write_checkpoint(
    path: Path, model: BaseAlgorithm, state: dict[str, Any], arrays: dict[str, Arrays]
) -> None:
    in_memory = io.BytesIO()  # torch would report a full disk as an internal error
    saved = portable(model)
    saved.save(in_memory)
    with replacing(path) as scratch, scratch.open("w+b") as file:
        file.write(in_memory.getvalue())
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr("state.json", json.dumps(state))
            if saved.policy is not model.policy:
                archive.writestr(_OWN_OPTIMISER, _as_bytes(model.policy.optimizer.state_dict()))
            for name, group in arrays.items():
                with archive.open(f"{name}.npz", "w", force_zip64=True) as member:
                    np.savez(member, **group)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave neither the old one nor the new


def _as_bytes(tensors: dict[str, Any]) -> bytes:
    in_memory = io.BytesIO()
    torch.save(tensors, in_memory)
    return in_memory.getvalue()


def read_checkpoint(path: Path) -> Checkpoint:
    """Only JSON, arrays and tensors are read, and only if their checksums hold."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        raise UnusableCheckpoint(f"{path.name} is missing") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            return _read_members(archive)
    except Exception:  # damage surfaces in zipfile, NumPy and torch as errors of every kind
        raise UnusableCheckpoint(f"{path.name} is damaged or is no checkpoint") from None


def _read_members(archive: zipfile.ZipFile) -> Checkpoint:
    if damaged := archive.testzip():
        raise zipfile.BadZipFile(damaged)
    checkpoint = Checkpoint(json.loads(archive.read("state.json")), {}, {})
    for name in archive.namelist():
        stem, _, suffix = name.rpartition(".")
        if suffix == "pth":
            checkpoint.tensors[stem] = _read_tensors(io.BytesIO(archive.read(name)))
        elif suffix == "npz":
            with archive.open(name) as member, np.load(member, allow_pickle=False) as group:
                checkpoint.arrays[stem] = dict(group)
    if _OWN_OPTIMISER in archive.namelist():
        own = io.BytesIO(archive.read(_OWN_OPTIMISER))
        checkpoint.tensors["policy.optimizer"] = _read_tensors(own)
    return checkpoint


def _read_tensors(file: IO[bytes]) -> Any:
    # Older torches ignore `weights_only` in their legacy formats and in TorchScript.
    is_zip = file.read(4) == b"PK\x03\x04"
    with zipfile.ZipFile(file) as parts:
        if not is_zip or any(name.lower().endswith("constants.pkl") for name in parts.namelist()):
            raise ValueError("not plain tensors")
    file.seek(0)
    return torch.load(file, map_location="cpu", weights_only=True)
