"""Files as users bring them, and the forecasts that come back."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

FILES = Path(__file__).parent / "data/files"
# Thousands of international airline passengers a month, 1949 to 1960 (Box and Jenkins, series G).
AIRLINE = np.fromstring(
    """
    112 118 132 129 121 135 148 148 136 119 104 118 115 126 141 135 125 149 170 170 158 133 114 140
    145 150 178 163 172 178 199 199 184 162 146 166 171 180 193 181 183 218 230 242 209 191 172 194
    196 196 236 235 229 243 264 272 237 211 180 201 204 188 235 227 234 264 302 293 259 229 203 229
    242 233 267 269 270 315 364 347 312 274 237 278 284 277 317 313 318 374 413 405 355 306 271 306
    315 301 356 348 355 422 465 467 404 347 305 336 340 318 362 348 363 435 491 505 404 359 310 337
    360 342 406 396 420 472 548 559 463 407 362 405 417 391 419 461 472 535 622 606 508 461 390 432
    """,
    sep=" ",
)


def airline():
    months = pd.date_range("1949-01-01", periods=len(AIRLINE), freq="MS", name="month")
    return pd.DataFrame({"passengers": AIRLINE}, months)


def load(days=60, seed=0):
    """Hourly. It rises with the temperature's distance from 18 degrees, and is noisy in the afternoon."""
    random, hours = np.random.default_rng(seed), np.arange(24 * days)
    temp = 18 + 6 * np.repeat(random.normal(size=days), 24) + 3 * random.normal(size=len(hours))
    noise = np.where(hours % 24 // 6 == 2, 30, 4) * random.normal(size=len(hours))
    values = 500 + 80 * np.sin(hours * np.pi / 12) + 8 * np.abs(temp - 18) + noise
    times = pd.date_range("2024-01-01", periods=len(hours), freq="h", name="time")
    return pd.DataFrame({"temp": temp, "load": values}, times)


def sales(spans, seed=0):
    """Long and daily, from each series' first day and the day after its last. A promotion adds half."""
    random, frames = np.random.default_rng(seed), []
    for number, (name, (first, stop)) in enumerate(spans.items()):
        days = np.arange(first, stop)
        promo = (random.random(len(days)) < 0.3).astype(int)
        level = 100 * 3**number * (1 + 0.1 * np.sin(days * 2 * np.pi / 7))
        y = level * (1 + 0.5 * promo) * (1 + 0.01 * random.normal(size=len(days)))
        dates = pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D")
        frames.append(pd.DataFrame({"unique_id": name, "ds": dates, "y": y, "promo": promo}))
    return pd.concat(frames, ignore_index=True)


def table(ran):
    return pd.read_csv(io.StringIO(ran.out), dtype={"series": str})
