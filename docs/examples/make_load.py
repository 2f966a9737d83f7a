"""Writes load.csv, synthetic, as a German spreadsheet would save it; and newer.csv, six weeks longer."""

import numpy as np
import pandas as pd

times = pd.date_range("2026-01-01", periods=24 * 180, freq="h", name="Zeit")
noise = np.random.default_rng(0).normal(size=(2, len(times)))
temperature = 5 + np.arange(len(times)) / 300 - 4 * np.cos(2 * np.pi * times.hour / 24) + noise[0]
load = 900 - 150 * np.cos(2 * np.pi * (times.hour - 2) / 24) - 8 * temperature + 15 * noise[1]
frame = pd.DataFrame({"temperature": temperature, "load": load}, times).round(1)
for name, rows in (("load.csv", frame[: -24 * 42]), ("newer.csv", frame)):
    rows.to_csv(name, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
