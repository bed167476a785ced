"""Generate routes.csv: made-up daily trips on twelve routes, some of which opened late."""

import csv
import datetime as dt
import itertools
from pathlib import Path

import numpy as np

PLACES = {"airport": 1.4, "centre": 2.0, "harbour": 0.7, "university": 0.9}
WEEK = {  # Monday to Sunday.
    "airport": [1.2, 0.9, 0.9, 1.0, 1.3, 0.8, 1.2],
    "centre": [1.0, 1.1, 1.1, 1.1, 1.2, 0.9, 0.6],
    "harbour": [0.7, 0.7, 0.8, 0.8, 1.1, 1.6, 1.4],
    "university": [1.3, 1.3, 1.3, 1.2, 1.0, 0.5, 0.4],
}
DAYS = 364
END = dt.date(2025, 6, 29)


def main() -> None:
    rng = np.random.default_rng(1)
    dates = [END - dt.timedelta(days=back) for back in reversed(range(DAYS))]
    weekday = [date.weekday() for date in dates]
    city = np.cumsum(rng.normal(0.0005, 0.006, DAYS)) + rng.normal(0, 0.03, DAYS)
    with Path(__file__).with_name("routes.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["route", "date", "trips"])
        for origin, destination in itertools.permutations(PLACES, 2):
            week = np.sqrt(np.multiply(WEEK[origin], WEEK[destination]))
            drift = np.cumsum(rng.normal(0, 0.005, DAYS))
            size = 120 * PLACES[origin] * PLACES[destination]
            trips = rng.poisson(size * week[weekday] * np.exp(city + drift))
            places = {origin, destination}
            days = (
                45 if places == {"harbour", "university"} else 240 if "harbour" in places else DAYS
            )
            for date, count in zip(dates[-days:], trips[-days:], strict=True):
                writer.writerow([f"{origin}:{destination}", date, count])


if __name__ == "__main__":
    main()
