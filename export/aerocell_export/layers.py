"""Layers that architectures share. Each declares its weights on the graph of its input."""

import math

from aerocell.predictor.manifest import WeightBlock
from aerocell_export.graph import Graph, Tensor


def matrix(graph: Graph, name: str, inputs: int, outputs: int, gain: float = 1.0) -> Tensor:
    return graph.weight(WeightBlock(name, (inputs, outputs), deviation=gain / math.sqrt(inputs)))


def bias(graph: Graph, name: str, size: int, mean: float = 0.0) -> Tensor:
    return graph.weight(WeightBlock(name, (size,), mean=mean))


def dense(x: Tensor, name: str, outputs: int, gain: float = 1.0) -> Tensor:
    weights = matrix(x.graph, f"{name}.matrix", x.shape[1], outputs, gain)
    return x.op("Gemm", weights, bias(x.graph, f"{name}.bias", outputs))


def columns(x: Tensor) -> list[Tensor]:
    """Takes the last axis apart, and keeps it with size 1."""
    return list(x.split([1] * x.shape[-1], -1))
