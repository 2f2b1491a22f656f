"""Writes the simulated tables of the fuel and milling examples into app/gabp/examples."""

from itertools import product
from pathlib import Path

import numpy as np

TANK_RADIUS_MM = 300.0
TANK_LENGTH_MM = 1100.0
DIESEL_EXPANSION = 0.00083  # of its volume, for each kelvin
LEVEL_NOISE_MM = 1.0
TEMPERATURE_NOISE = 0.3


def _litres(level_mm):
    """The content of a cylinder that lies on its side."""
    below = TANK_RADIUS_MM - level_mm
    area = TANK_RADIUS_MM**2 * np.arccos(below / TANK_RADIUS_MM) - below * np.sqrt(
        TANK_RADIUS_MM**2 - below**2
    )
    return area * TANK_LENGTH_MM / 1e6


def fuel():
    """120 refuellings of a bus. The pump counts litres at 20 degrees; the tank's sensors are noisy."""
    rng, count = np.random.default_rng(0), 120
    before, after = rng.uniform(60, 280, count), rng.uniform(420, 570, count)
    # Fuel that returns from the engine warms the tank, and fuel from the station's tank cools it.
    warm, delivered = rng.uniform(24, 50, count), rng.uniform(17, 25, count)
    old_share = _litres(before) / _litres(after)
    mixed = old_share * warm + (1 - old_share) * delivered
    standard = [
        _litres(level) / (1 + DIESEL_EXPANSION * (temperature - 20))
        for level, temperature in ((before, warm), (after, mixed))
    ]
    readings = zip(
        before + rng.normal(0, LEVEL_NOISE_MM, count),
        after + rng.normal(0, LEVEL_NOISE_MM, count),
        warm + rng.normal(0, TEMPERATURE_NOISE, count),
        mixed + rng.normal(0, TEMPERATURE_NOISE, count),
        standard[1] - standard[0],
        strict=True,
    )
    header = "level_before_mm,level_after_mm,temperature_before_c,temperature_after_c,volume_l"
    return [header, *("{:.1f},{:.1f},{:.1f},{:.1f},{:.2f}".format(*row) for row in readings)]


def milling():
    """A face-centred central composite design of five factors, for a two-flute ball-end cutter of 10 mm."""
    rng, radius_mm, corners = np.random.default_rng(0), 5.0, np.array([*product((-1, 1), repeat=4)])
    coded = np.vstack(
        [np.column_stack([corners, corners.prod(axis=1)]), np.eye(5), -np.eye(5), np.zeros((4, 5))]
    )
    speed, feed, depth, stepover, tilt = (
        [9000, 1750, 0.25, 0.25, 15] + rng.permutation(coded) * [3000, 750, 0.15, 0.15, 15]
    ).T
    # The ball leaves scallops between its passes and between its teeth; Ra is a quarter of their height.
    scallops = 250 * (stepover**2 + (feed / speed / 2) ** 2) / (8 * radius_mm)
    # An invented term: deep, slow cuts tear the surface, and so does the tip of an upright cutter.
    tearing = 0.6 * depth**0.3 * (speed / 8000) ** -0.5 * (1 + 0.6 * np.exp(-tilt / 10))
    roughness = (scallops + tearing) * rng.normal(1, 0.03, 30)
    # The time to finish 100 square centimetres, with an invented allowance for turning between passes.
    minutes = 10_000 / (feed * stepover) * (1 + feed / 10_000) * rng.normal(1, 0.02, 30)
    rows = zip(range(1, 31), speed, feed, depth, stepover, tilt, minutes, roughness, strict=True)
    header = "run,spindle_rpm,feed_mm_min,depth_mm,stepover_mm,tilt_deg,time_min,ra_um"
    return [header, *("{},{:g},{:g},{:g},{:g},{:g},{:.1f},{:.3f}".format(*row) for row in rows)]


TABLES = {"fuel-simulated.csv": fuel, "milling-simulated.csv": milling}

if __name__ == "__main__":
    for name, table in TABLES.items():
        path = Path(__file__).parents[1] / "app" / "gabp" / "examples" / name
        path.write_text("\n".join(table()) + "\n", newline="\n")
