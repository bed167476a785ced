"""Generate losses.csv: made-up cumulative losses of three lines, for ten accident years."""

import csv
from pathlib import Path

import numpy as np

LINES = {  # First premium, loss ratio, and the yearly rates of reporting and of settlement.
    "liability": (20_000, 0.72, 1.2, 0.45),
    "motor": (50_000, 0.78, 2.5, 0.80),
    "workers": (30_000, 0.66, 1.8, 0.55),
}
YEARS = range(2015, 2025)
DISPERSION = 0.0006  # An increment's variance over its mean, as a share of premium.


def main() -> None:
    rng = np.random.default_rng(1)
    with Path(__file__).with_name("losses.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["line", "accident_year", "valuation", "paid", "reported", "premium"])
        for line, (first_premium, loss_ratio, reporting, settlement) in LINES.items():
            for year in YEARS:
                premium = round(first_premium * 1.04 ** (year - YEARS[0]))
                ultimate = premium * loss_ratio * rng.lognormal(0, 0.07)
                ages = np.arange(YEARS[-1] - year + 2)
                rate = settlement * 1.015 ** (year - YEARS[0])  # Claims settle ever faster.
                open_share = np.exp(-rate * ages) - np.exp(-reporting * ages)
                open_share *= reporting / (reporting - rate)
                paid_share = 1 - np.exp(-reporting * ages) - open_share
                scale = DISPERSION * premium
                paid = np.cumsum(rng.gamma(ultimate * np.diff(paid_share) / scale, scale))
                case = ultimate * open_share[1:] * rng.lognormal(0, 0.08, len(paid))
                for age, amounts in enumerate(zip(paid, paid + case, strict=True)):
                    writer.writerow([line, year, year + age, *map(round, amounts), premium])


if __name__ == "__main__":
    main()
