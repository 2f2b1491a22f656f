"""Writes the simulated tables of the fuel and milling examples into app/gabp/examples."""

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
    """An L16 orthogonal design of five factors at four levels, for a two-flute ball-end cutter of 10 mm."""
    rng, radius_mm = np.random.default_rng(0), 5.0
    first, second = np.divmod(np.arange(16), 4)
    # In the field of four elements, sums are XORs, and these are the products with 2 and with 3.
    twice, thrice = np.array([0, 2, 3, 1]), np.array([0, 3, 1, 2])
    speed = np.array([6000, 8000, 10000, 12000])[first]
    feed = np.array([1000, 1500, 2000, 2500])[second]
    depth = np.array([0.1, 0.2, 0.3, 0.4])[first ^ second]
    stepover = np.array([0.1, 0.2, 0.3, 0.4])[twice[first] ^ second]
    tilt = np.array([0, 10, 20, 30])[thrice[first] ^ second]
    # The ball leaves scallops between its passes and between its teeth; Ra is a quarter of their height.
    scallops = 250 * (stepover**2 + (feed / speed / 2) ** 2) / (8 * radius_mm)
    # An invented term: deep, slow cuts tear the surface, and so does the tip of an upright cutter.
    tearing = 0.6 * depth**0.3 * (speed / 8000) ** -0.5 * (1 + 0.6 * np.exp(-tilt / 10))
    roughness = (scallops + tearing) * rng.normal(1, 0.03, 16)
    rows = zip(range(1, 17), speed, feed, depth, stepover, tilt, roughness, strict=True)
    header = "run,spindle_rpm,feed_mm_min,depth_mm,stepover_mm,tilt_deg,ra_um"
    return [header, *("{},{},{},{},{},{},{:.3f}".format(*row) for row in rows)]


TABLES = {"fuel-simulated.csv": fuel, "milling-simulated.csv": milling}

if __name__ == "__main__":
    for name, table in TABLES.items():
        path = Path(__file__).parents[1] / "app" / "gabp" / "examples" / name
        path.write_text("\n".join(table()) + "\n", newline="\n")
