"""Lets jax.distributed.initialize() find the job's ranks. By itself it knows Slurm's and Open MPI's variables only."""

import os
from types import ModuleType
from typing import Optional


def adapt(clusters: ModuleType) -> None:
    class Ranks(clusters.ClusterEnv):  # type: ignore[name-defined]
        name = "sortie"

        @classmethod
        def is_env_present(cls) -> bool:
            return "LOCAL_WORLD_SIZE" in os.environ

        @classmethod
        def get_coordinator_address(cls, *_args: object, override_coordinator_port: Optional[str] = None, **_: object) -> str:
            return f"{os.environ['MASTER_ADDR']}:{override_coordinator_port or os.environ['MASTER_PORT']}"

        @classmethod
        def get_process_count(cls) -> int:
            return int(os.environ["WORLD_SIZE"])

        @classmethod
        def get_process_id(cls) -> int:
            return int(os.environ["RANK"])

        @classmethod
        def get_local_process_id(cls) -> Optional[int]:
            """JAX takes the GPU of this number. A rank that has its node to itself, or sees one GPU, takes all that it sees."""
            sees_one = os.environ.get("CUDA_VISIBLE_DEVICES", ",").count(",") == 0
            return None if sees_one or os.environ["LOCAL_WORLD_SIZE"] == "1" else int(os.environ["LOCAL_RANK"])

    # The first that is present wins, and a local job may have the variables of a Slurm job around it.
    known = clusters.ClusterEnv._cluster_types
    known.insert(0, known.pop(known.index(Ranks)))
