"""Joins the ranks where they have no GPU. Unless it is told to use the CPU, accelerate lets each train a copy of its own."""

import os
from types import ModuleType
from typing import Any


def adapt(state: ModuleType) -> None:
    choose = state.PartialState._prepare_backend

    def choose_joined(self: Any, cpu: bool = False, *args: Any, **kwargs: Any) -> tuple:
        chosen = choose(self, cpu, *args, **kwargs)
        is_alone = chosen[1] == state.DistributedType.NO
        if is_alone and "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1:
            return choose(self, True, *args, **kwargs)
        return chosen

    set_device = state.PartialState.set_device

    def set_plain_device(self: Any) -> None:
        set_device(self)
        # It names the CPU cpu:0, to which PyTorch cannot load a checkpoint.
        if self.device.type == "cpu":
            self.device = state.torch.device("cpu")

    state.PartialState._prepare_backend, state.PartialState.set_device = choose_joined, set_plain_device
