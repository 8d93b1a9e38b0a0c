"""A model of your own that the fleet can train. docs/models.md walks through it.

aerocell model export examples/own_model.py:HopGru --out own.bundle
"""

import torch
from torch import nn


class HopGru(nn.Module):
    """Reads the last eight hops with a GRU, and corrects a guess at constant velocity."""

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.gru = nn.GRU(4, width, batch_first=True)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 10))

    def forward(self, history: torch.Tensor) -> dict[str, torch.Tensor]:
        travel_km, minutes, reports = history.split([2, 1, 1], dim=-1)
        velocity = travel_km / (minutes + 0.02)
        states, _ = self.gru(torch.cat([2 * velocity, minutes, reports.sign()], dim=-1))
        correction_km = 0.2 * self.head(states[:, -1]).reshape(-1, 5, 2)
        minutes_ahead = torch.arange(1.0, 6.0).reshape(5, 1)
        return {"offset_km": (0.5 * velocity[:, -1:] + correction_km) * minutes_ahead}
