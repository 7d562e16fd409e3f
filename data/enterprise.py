"""Simulates enterprise_survey and enterprise_panel. Run it with Python from the project's root.

Every enterprise and figure is made up. The panel follows some of the survey's enterprises back in
time, so its last year is a part of the survey.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

UNITS, FOLLOWED, YEARS = 3_496, 400, np.arange(2017, 2024)
# Share of enterprises; log revenue and log assets per employee; share of materials; pace of growth.
INDUSTRIES = pd.DataFrame.from_dict(
    {
        "Construction": (0.15, 5.0, 4.0, 0.40, 0.10),
        "Hospitality": (0.12, 4.3, 3.6, 0.28, 0.03),
        "Manufacturing": (0.20, 5.3, 5.0, 0.48, 0.08),
        "Mining": (0.02, 5.9, 6.0, 0.25, 0.18),
        "Retail": (0.22, 5.4, 4.1, 0.60, 0.05),
        "Services": (0.20, 4.8, 3.5, 0.12, 0.15),
        "Transport": (0.09, 5.0, 4.8, 0.22, 0.12),
    },
    orient="index",
    columns=["share", "revenue", "assets", "materials", "growth"],
)
REGIONS = {
    "Central": (250, 250),
    "East": (420, 260),
    "North": (240, 420),
    "South": (270, 80),
    "West": (80, 230),
}
SIZES = {"micro": 0, "small": 10, "medium": 50, "large": 250}


def simulate_enterprises(rng):
    """Enterprises with `UNITS` units in all. No column that is kept reveals `effect`."""
    units = rng.geometric(0.4, UNITS)
    units = units[: np.searchsorted(units.cumsum(), UNITS) + 1]
    units[-1] -= units.sum() - UNITS
    n = len(units)
    region = rng.choice(len(REGIONS), n, p=[0.32, 0.2, 0.13, 0.2, 0.15])
    east, north = (np.array(list(REGIONS.values()))[region] + rng.normal(0, 38, (n, 2))).T
    return pd.DataFrame(
        {
            "enterprise_id": [f"E{i + 1:04d}" for i in range(n)],
            "units": units,
            "industry": rng.choice(INDUSTRIES.index, n, p=INDUSTRIES["share"]),
            "region": np.array(list(REGIONS))[region],
            "east": east,
            "north": north,
            "founded": YEARS[0] - np.ceil(rng.gamma(2, 10, n)).astype(int),
            "scale": rng.normal(2.7, 0.9, n),
            "effect": rng.normal(0, 0.55, n) + 0.15 * np.sin(east / 45) * np.cos(north / 55),
            "reach": rng.normal(0, 0.8, n),
        }
    )


def simulate_units(rng, enterprises):
    """Each enterprise's units, which lie near one another."""
    units = enterprises.loc[enterprises.index.repeat(enterprises["units"])].reset_index(drop=True)
    number = units.groupby("enterprise_id").cumcount() + 1
    return units.assign(
        unit_id=units["enterprise_id"] + "-" + number.map("{:02d}".format),
        east_km=(units["east"] + rng.normal(0, 1.5, UNITS)).round(1),
        north_km=(units["north"] + rng.normal(0, 1.5, UNITS)).round(1),
        scale=units["scale"] + rng.normal(0, 0.5, UNITS),
        effect=units["effect"] + rng.normal(0, 0.1, UNITS),
        capital=rng.normal(0, 0.4, UNITS),
    )


def simulate_year(rng, units, year):
    """Every unit's return for one year. Money is in whole thousands."""
    cycle = rng.normal(0, 0.25, len(INDUSTRIES))  # each industry has good and bad years
    trade = INDUSTRIES.assign(cycle=cycle).loc[units["industry"]].reset_index(drop=True)
    elapsed = year - YEARS[0]
    drift = trade["growth"] * elapsed**2 / 4 + trade["cycle"]

    def noise(sd):
        return rng.normal(0, sd, UNITS)

    def amount(logarithm):
        return np.ceil(np.exp(logarithm)).astype(int)

    employees = amount(units["scale"] + 0.02 * elapsed + noise(0.1))
    staff, capital = np.log(employees), units["capital"] + noise(0.1)
    revenue = trade["revenue"] + staff + 0.3 * capital + units["effect"] + drift + noise(0.1)
    odds = -3.7 + 0.8 * (staff - 2.7) + 1.6 * (trade["assets"] >= 5) + units["reach"]
    costs = {
        "wages": amount(staff + 3.3 + 0.4 * units["effect"] + 0.5 * drift + noise(0.15)),
        "materials": amount(revenue + np.log(trade["materials"]) + noise(0.25)),
        "overheads": amount(revenue + np.log(0.12) + noise(0.35)),
    }
    return units[["enterprise_id", "unit_id"]].assign(
        year=year,
        **units[["industry", "region", "east_km", "north_km", "founded"]],
        size_class=pd.cut(employees, [*SIZES.values(), np.inf], right=False, labels=list(SIZES)),
        employees=employees,
        assets=amount(trade["assets"] + staff + capital),
        exporter=np.where(odds + rng.logistic(size=UNITS) > 0, "yes", "no"),
        revenue=amount(revenue),
        **costs,
        total_costs=sum(costs.values()),
    )


def write(frame, name):
    folder = Path(__file__).parent
    frame.to_csv(folder / f"{name}.csv.gz", index=False, compression={"method": "gzip", "mtime": 0})
    levels = {"size_class": list(SIZES), "exporter": ["yes", "no"]}
    (folder / f"{name}.json").write_text(json.dumps(levels) + "\n")


if __name__ == "__main__":
    rng = np.random.default_rng(3496)
    enterprises = simulate_enterprises(rng)
    units = simulate_units(rng, enterprises)
    returns = pd.concat([simulate_year(rng, units, year) for year in YEARS])
    write(returns[returns["year"] == YEARS[-1]].drop(columns="year"), "enterprise_survey")
    followed = rng.choice(enterprises["enterprise_id"], FOLLOWED, replace=False)
    joined = dict(zip(followed, rng.choice(YEARS[:3], FOLLOWED, p=[0.8, 0.1, 0.1]), strict=True))
    write(returns[returns["year"] >= returns["enterprise_id"].map(joined)], "enterprise_panel")
