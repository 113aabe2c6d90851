"""Fits a line with DistributedDataParallel. Each process has its own share of the data."""

import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

device = torch.device("cpu")
if torch.cuda.is_available():
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
rank = dist.get_rank()

torch.manual_seed(rank)
x = torch.randn(256, 1, device=device)
y = 3 * x + 1

line = torch.nn.Linear(1, 1).to(device)
model = DistributedDataParallel(line)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(100):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(x), y).backward()
    optimizer.step()

print(f"rank {rank} of {dist.get_world_size()}: y = {line.weight.item():.3f} x + {line.bias.item():.3f}")
if rank == 0:
    torch.save(line.state_dict(), "model.pt")
dist.destroy_process_group()
