"""The default model: a residual network on motion, joined by a learnt map of the city.

Motion is seen in the vehicle's own frame, so what is learnt from it holds in any city. Everything
that is tied to one city (position, compass heading, time of day) enters through the weights whose
names start with `local`. With those at zero the model is the same everywhere, at every heading.
"""

from dataclasses import dataclass

import numpy as np

from aerocell.predictor.features import HOPS, PLACE_PERIOD_KM
from aerocell.predictor.manifest import HORIZONS_S, WeightBlock
from aerocell_export.graph import Graph, Tensor, concat, ints
from aerocell_export.layers import columns, dense, matrix
from aerocell_export.model import Tensors

COMPONENTS = 4
SPREAD_KM_MIN = 0.015  # About the noise of GPS in a street.
_HORIZONS = len(HORIZONS_S)
_SLOTS = HOPS + 1
_REACH_KM = 0.25 * np.array(HORIZONS_S) / 60  # The size of a typical answer, by horizon.


@dataclass(frozen=True)
class Default:
    width: int
    depth: int
    # Each level of the map is a grid that repeats: (cell in Mercator km, cells along a side).
    levels: tuple[tuple[float, int], ...]
    channels: int

    def __call__(self, graph: Graph, inputs: Tensors) -> Tensors:
        hops = concat([inputs["history"], inputs["recent"].reshape(-1, 1, 4)], 1)
        east, north, minutes, present = (
            hops.transpose(0, 2, 1).reshape(-1, 4 * _SLOTS).split([_SLOTS] * 4, 1)
        )
        heading = _Heading.of(east, north)
        motion = _motion(*heading.from_compass(east, north), minutes, present)
        local = concat([*self._map(inputs["place"], heading), *heading.waves(), inputs["clock"]], 1)
        joined = matrix(graph, "local.matrix", local.shape[1], self.width, gain=0.5)
        hidden = local.op("Gemm", joined, dense(motion, "motion", self.width))
        for layer in range(self.depth):
            inner = _silu(dense(hidden, f"layer{layer}.in", self.width, gain=1.4))
            hidden += dense(inner, f"layer{layer}.out", self.width, gain=0.5)
        return _answer(_silu(hidden), heading)

    def _map(self, place_km: Tensor, heading: "_Heading") -> list[Tensor]:
        """What the map holds here. Its arrows, such as a street's flow, turn with the vehicle."""
        found = look_up(place_km, "local.map", self.levels, self.channels)
        third = found.shape[1] // self.channels * (self.channels // 3)
        found = found.reshape(-1, len(self.levels), self.channels).transpose(0, 2, 1)
        flat = found.reshape(-1, len(self.levels) * self.channels)
        east, north, plain = flat.split([third, third, flat.shape[1] - 2 * third], 1)
        return [*heading.from_compass(east, north), plain]


def look_up(
    place_km: Tensor, name: str, levels: tuple[tuple[float, int], ...], channels: int
) -> Tensor:
    """Bilinear interpolation in each level's learnt grid, as [rows, levels x channels]."""
    cell_km, side = (np.repeat(each, 4).astype(np.float64) for each in zip(*levels, strict=True))
    first_row = np.repeat(np.cumsum(side[::4] ** 2) - side[::4] ** 2, 4)
    indices, shares = [], []
    for along_km, corner in zip(columns(place_km), ([0, 1, 0, 1], [0, 0, 1, 1]), strict=True):
        position = (along_km + PLACE_PERIOD_KM / 2).op("Gemm", 1 / cell_km[None])
        index = position.op("Floor") + np.tile(corner, len(levels)).astype(np.float32)
        shares.append(1 - (position - index).op("Abs"))
        indices.append(index - ((index + 0.5) / side).op("Floor") * side)
    rows = (indices[0] + indices[1] * side + first_row).op("Cast", to=7)
    block = WeightBlock(name, (sum(side**2 for _, side in levels), channels), deviation=0.01)
    corners = place_km.graph.weight(block).op("Gather", rows.reshape(-1))
    weighted = corners * (shares[0] * shares[1]).reshape(-1, 1).op("Gemm", np.ones((1, channels)))
    summed = weighted.reshape(-1, 4 * channels).op("Gemm", np.tile(np.eye(channels), (4, 1)))
    return summed.reshape(-1, len(levels) * channels)


@dataclass(frozen=True)
class _Heading:
    """A unit vector along the latest real movement."""

    east: Tensor
    north: Tensor

    @classmethod
    def of(cls, east_km: Tensor, north_km: Tensor) -> "_Heading":
        recency = np.append(0.15 ** np.arange(HOPS)[::-1], 1.0)[:, None]
        east = east_km.op("Gemm", recency) + 1e-9  # A vehicle that has never moved faces east.
        north = north_km.op("Gemm", recency)
        length = (east * east + north * north + 1e-24).op("Sqrt")
        return cls(east / length, north / length)

    def from_compass(self, east: Tensor, north: Tensor) -> tuple[Tensor, Tensor]:
        """Ahead and to the left."""
        cos, sin = self._spread(east.shape[1])
        return east * cos + north * sin, north * cos - east * sin

    def to_compass(self, ahead: Tensor, left: Tensor) -> tuple[Tensor, Tensor]:
        cos, sin = self._spread(ahead.shape[1])
        return ahead * cos - left * sin, ahead * sin + left * cos

    def waves(self) -> list[Tensor]:
        """Cosine and sine of one, two and four times the heading: a street grid has all three."""
        waves = [self.east, self.north]
        for _ in range(2):
            cos, sin = waves[-2:]
            waves += [cos * cos - sin * sin, cos * sin * 2]
        return waves

    def _spread(self, count: int) -> tuple[Tensor, Tensor]:
        # onnxruntime broadcasts along short rows slowly.
        ones = np.ones((1, count))
        return self.east.op("Gemm", ones), self.north.op("Gemm", ones)


def _motion(ahead_km: Tensor, left_km: Tensor, minutes: Tensor, present: Tensor) -> Tensor:
    length_km = (ahead_km * ahead_km + left_km * left_km + 1e-10).op("Sqrt")
    per_minute = (minutes + 0.02).op("Reciprocal")
    per_length = (length_km + 0.02).op("Reciprocal")
    features = [
        ahead_km * per_minute * 2,
        left_km * per_minute * 2,
        ahead_km * per_length,
        left_km * per_length,
        (length_km * per_minute * 100 + 1).op("Log") * 0.5 - present,
        (minutes + 0.1).op("Log") * present,
        1 - present,
    ]
    return concat(features, 1)


def _silu(x: Tensor) -> Tensor:
    return x * x.op("Sigmoid")


def _answer(hidden: Tensor, heading: _Heading) -> Tensors:
    each = _HORIZONS * COMPONENTS
    reach_km = np.concatenate([_REACH_KM, np.repeat(_REACH_KM, COMPONENTS)])
    sizes = [len(reach_km), len(reach_km), each, each]
    ahead, left, logit, spread = dense(hidden, "answer", sum(sizes), gain=0.3).split(sizes, 1)
    compass_km = heading.to_compass(ahead * reach_km, left * reach_km)
    offsets_km = concat([axis.op("Unsqueeze", ints(1)) for axis in compass_km], 1).transpose(
        0, 2, 1
    )
    point_km, means_km = offsets_km.split([_HORIZONS, each], 1)
    spread_km = spread.op("Softplus") * reach_km[_HORIZONS:] + SPREAD_KM_MIN
    return {
        "offset_km": point_km,
        "mixture_logit": logit.reshape(-1, _HORIZONS, COMPONENTS),
        "mixture_offset_km": means_km.reshape(-1, _HORIZONS, COMPONENTS, 2),
        "mixture_spread_km": spread_km.reshape(-1, _HORIZONS, COMPONENTS),
    }
