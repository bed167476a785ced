"""The neural model's dense layers on a million windows, from host memory to host memory."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.harness import Trial, contestant, grid

WINDOWS = 1_000_000
#: Inputs, hidden layers and horizon. A step has three quantiles and a mean.
NETWORKS = {
    "daily": (58, [128, 128], 14),
    "hourly": (194, [128, 128], 48),
    "wide": (194, [1024, 1024], 48),
}
CASES = grid(network=list(NETWORKS))


class Problem:
    """AR-Net and its linear path with random weights, and ordinary arrays to read and to fill."""

    def __init__(self, network: str) -> None:
        n_inputs, hidden, horizon = NETWORKS[network]
        rng = np.random.default_rng(0)

        def layer(inputs: int, outputs: int) -> Any:
            return rng.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32)

        self.stack = [layer(*pair) for pair in pairwise([n_inputs, *hidden, 4 * horizon])]
        self.linear = layer(n_inputs, horizon)
        self.inputs = rng.standard_normal((WINDOWS, n_inputs), dtype=np.float32)
        self.outputs = np.full((WINDOWS, 4 * horizon), np.nan, dtype=np.float32)

    def trial(self, run: Callable[[], Any]) -> Trial:
        return Trial(run=run, score=lambda _: {"error": f"{self.error():.0e}"})

    def error(self) -> float:
        """The largest against float64, on every 499th window."""
        inputs = values = self.inputs[::499].astype(float)
        for i, layer in enumerate(self.stack):
            values = (np.maximum(values, 0) if i else values) @ layer[:-1] + layer[-1]
        values[:, : self.linear.shape[1]] += inputs @ self.linear[:-1] + self.linear[-1]
        return float(np.abs(self.outputs[::499] - values).max())


def ours(network: str, backend: str) -> Trial | None:
    import forepanel as fp

    if backend not in fp.available_backends():
        return None
    problem = Problem(network)
    dense = fp._core.DenseNetwork([(0, problem.stack), (0, [problem.linear])], backend)
    return problem.trial(lambda: dense.forward(problem.inputs, problem.outputs))


@contestant("forepanel, GPU", settings=grid(backend=["cuda", "rocm", "metal"]))
def on_gpu(network: str, backend: str) -> Trial | None:
    return ours(network, backend)


@contestant("forepanel, CPU")
def on_cpu(network: str) -> Trial | None:
    return ours(network, "cpu")


def in_torch(problem: Problem) -> Callable[[Any], Any]:
    """The network on the GPU, in float32: TF32 would miss the tolerance of 2e-4."""
    import torch

    def on_device(layer: Any) -> tuple[Any, Any]:
        return torch.from_numpy(layer[-1]).cuda(), torch.from_numpy(layer[:-1]).cuda()

    stack, linear = [on_device(layer) for layer in problem.stack], on_device(problem.linear)

    def apply(inputs: Any) -> Any:
        values = inputs
        for bias, weights in stack[:-1]:
            values = torch._addmm_activation(bias, values, weights)  # With a fused ReLU.
        values = torch.addmm(stack[-1][0], values, stack[-1][1])
        values[:, : len(linear[0])] += torch.addmm(linear[0], inputs, linear[1])
        return values

    return apply


@contestant("PyTorch, plain", peer="torch")
def plain(network: str) -> Trial | None:
    """As it is usually written: copy there, compute, copy back."""
    import torch

    if not torch.cuda.is_available():
        return None
    problem = Problem(network)
    apply = in_torch(problem)
    inputs, outputs = torch.from_numpy(problem.inputs), torch.from_numpy(problem.outputs)
    return problem.trial(lambda: outputs.copy_(apply(inputs.cuda())))


PIPELINES = [(1, 20_000), (4, 10_000), (8, 5000), (16, 2500)]


@contestant(
    "PyTorch, pipelined", peer="torch", settings=[{"workers": w, "rows": r} for w, r in PIPELINES]
)
def pipelined(network: str, workers: int, rows: int) -> Trial | None:
    """Our own design in PyTorch: each worker alternates two pinned buffers, each with a graph."""
    import torch

    if not torch.cuda.is_available():
        return None
    torch.set_num_threads(max((os.cpu_count() or 1) // workers, 1))
    problem = Problem(network)
    apply = in_torch(problem)
    inputs = torch.from_numpy(problem.inputs).split(rows)
    outputs = torch.from_numpy(problem.outputs).split(rows)

    def make_lane() -> tuple[Any, ...]:
        up, down = inputs[0].pin_memory(), outputs[0].pin_memory()
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        with torch.cuda.stream(stream):
            apply(up.cuda())
        with torch.cuda.graph(graph, stream=stream):
            down.copy_(apply(up.cuda(non_blocking=True)), non_blocking=True)
        return up, down, stream, graph

    lanes = [(make_lane(), make_lane()) for _ in range(workers)]

    def work(worker: int) -> None:
        chunks = range(worker, len(inputs), workers)
        for i in range(len(chunks) + 2):
            up, down, stream, graph = lanes[worker][i % 2]
            if i >= 2:
                stream.synchronize()
                outputs[chunks[i - 2]].copy_(down)
            if i < len(chunks):
                up.copy_(inputs[chunks[i]])
                torch.cuda.set_stream(stream)
                graph.replay()

    pool = ThreadPoolExecutor(workers)
    return problem.trial(lambda: list(pool.map(work, range(workers))))
