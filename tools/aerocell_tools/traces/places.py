"""Says where on Earth a position is. Airfields stand in for towns: people live near them."""

from dataclasses import dataclass
from functools import cache

import airportsdata
import numpy as np

from aerocell.arrays import Floats
from aerocell.geo import EQUATORIAL_RADIUS_M


@dataclass(frozen=True)
class Place:
    latitude_deg: float
    longitude_deg: float
    airfield: str
    distance_km: float
    timezone: str

    def __str__(self) -> str:
        north = f"{abs(self.latitude_deg):.3f} {'N' if self.latitude_deg >= 0 else 'S'}"
        east = f"{abs(self.longitude_deg):.3f} {'E' if self.longitude_deg >= 0 else 'W'}"
        return f"{north}, {east}, {self.distance_km:,.0f} km from {self.airfield}"


@cache
def _airfields() -> tuple[list[airportsdata.Airport], Floats, Floats]:
    airfields = list(airportsdata.load().values())
    latitude_rad = np.radians([airfield["lat"] for airfield in airfields])
    return airfields, latitude_rad, np.radians([airfield["lon"] for airfield in airfields])


def locate(latitude_deg: float, longitude_deg: float) -> Place:
    airfields, latitudes_rad, longitudes_rad = _airfields()
    latitude_rad, longitude_rad = np.radians([latitude_deg, longitude_deg])
    cosine = np.cos(latitude_rad) * np.cos(latitudes_rad) * np.cos(longitudes_rad - longitude_rad)
    cosine += np.sin(latitude_rad) * np.sin(latitudes_rad)
    nearest = airfields[int(np.argmax(cosine))]
    return Place(
        latitude_deg,
        longitude_deg,
        airfield=f"{nearest['name']} ({nearest['country']})",
        distance_km=float(np.arccos(min(cosine.max(), 1))) * EQUATORIAL_RADIUS_M / 1000,
        timezone=nearest["tz"],
    )
