"""Reverse-mode differentiation of a graph whose shapes are all known."""

from collections import defaultdict
from functools import reduce

import numpy as np

from aerocell_export.derivatives import RULES, operand, sum_to_shape, unsupported
from aerocell_export.graph import Graph, Node, Tensor, concat

_FOLDED = ("Neg", "Gemm")


def gradients(graph: Graph, loss: Tensor) -> list[Tensor]:
    """The gradient of a scalar for each of the graph's weights, in their order."""
    pending = _Pending(graph)
    pending.terms[loss].append(graph.constant(1.0))
    for node in graph.nodes[::-1]:
        if not any(pending.reaches(output) for output in node.outputs):
            continue
        if node.kind == "Split":
            parts = [pending.total(output) for output in node.outputs]
            pending.terms[operand(node, 0)].append(concat(parts, node.attributes.get("axis", 0)))
            continue
        if node.kind not in RULES:
            raise unsupported(f"the operator {node.kind}")
        gradient = pending.total(node.outputs[0])
        for position, tensor in enumerate(node.inputs):
            if tensor and tensor.trained:
                pending.add(node, gradient, position)
    return [pending.total(weight) for weight in graph.weights.values()]


class _Pending:
    """Contributions to each tensor's gradient, kept apart until all are known.

    A recurrent layer uses one matrix at every step. Stacking the steps gives its gradient in one
    large product, where summing would take a small product and an addition for each.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.terms: dict[Tensor, list[Tensor]] = defaultdict(list)
        self._products: dict[Tensor, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        self._biases: dict[Tensor, list[Tensor]] = defaultdict(list)

    def reaches(self, tensor: Tensor) -> bool:
        return any(tensor in kind for kind in (self.terms, self._products, self._biases))

    def add(self, node: Node, gradient: Tensor, position: int) -> None:
        tensor = operand(node, position)
        if -1 in tensor.shape:
            raise unsupported(f"{node.kind} on a tensor whose shape depends on the data")
        plain_gemm = node.kind == "Gemm" and not node.attributes
        if plain_gemm and position == 1:
            self._products[tensor].append((operand(node, 0), gradient))
        elif plain_gemm and position == 2 and tensor.shape == gradient.shape[1:]:
            self._biases[tensor].append(gradient)
        elif node.kind == "Mul" and (drive := self._drive_of_gate(tensor, gradient)):
            # The product is at hand, and so usually is what the gate lets through.
            self.terms[drive].append((gradient - gradient * tensor) * node.outputs[0])
        else:
            term = RULES[node.kind](node, gradient, position)
            self.terms[tensor].append(sum_to_shape(term, tensor.shape))

    def total(self, tensor: Tensor) -> Tensor:
        terms = self.terms.pop(tensor, [])
        if products := self._products.pop(tensor, []):
            inputs, outputs = (concat(side, 0) for side in zip(*products, strict=True))
            terms.append(inputs.op("Gemm", outputs, transA=1))
        if biases := self._biases.pop(tensor, []):
            terms.append(concat(biases, 0).sum(0))
        if not terms:
            return self._graph.constant(np.zeros(tensor.shape))
        return reduce(self._plus, sorted(terms, key=lambda term: self._kind(term) in _FOLDED))

    def _drive_of_gate(self, tensor: Tensor, gradient: Tensor) -> Tensor | None:
        is_gate = self._kind(tensor) == "Sigmoid" and tensor.shape == gradient.shape
        return operand(self._graph.makers[tensor], 0) if is_gate else None

    def _plus(self, total: Tensor, term: Tensor) -> Tensor:
        """Each operator costs a pass over memory, so the sum goes into the term's own."""
        node = self._graph.makers.get(term)
        if node and node.kind == "Neg":
            return total - operand(node, 0)
        if node and node.kind == "Gemm" and len(node.inputs) == 2:
            return self._graph.op("Gemm", *node.inputs, total, **node.attributes)
        return total + term

    def _kind(self, tensor: Tensor) -> str:
        return self._graph.makers[tensor].kind if tensor in self._graph.makers else ""
