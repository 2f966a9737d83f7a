"""Day-ahead forecasts as a practitioner would build them, from lags and the known inputs."""

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

_LAGGED_DAYS = (1, 2, 7)


def best_hand_built(data: pd.DataFrame, target: str, day: int, origins: int) -> tuple[float, float]:
    """The MAE on the last days of a regression for each time of day, and of one LightGBM."""
    truth, slot = data[target], (np.arange(len(data)) - len(data)) % day
    inputs = _inputs(data, target, day, slot)
    is_test = np.arange(len(data)) >= len(data) - origins * day
    is_training = ~is_test & inputs.notna().all(axis=1)
    regression = pd.Series(np.nan, data.index)
    for each in range(day):
        model = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 3, 6)))
        model.fit(inputs[is_training & (slot == each)], truth[is_training & (slot == each)])
        regression[is_test & (slot == each)] = model.predict(inputs[is_test & (slot == each)])
    inputs = inputs.assign(slot=slot)
    trees = lightgbm.LGBMRegressor(n_estimators=500, learning_rate=0.05, verbosity=-1)
    trees.fit(inputs[is_training].to_numpy(), truth[is_training])
    forecasts = regression[is_test].to_numpy(), trees.predict(inputs[is_test].to_numpy())
    first, second = (float(np.abs(np.clip(each, 0, None) - truth[is_test]).mean()) for each in forecasts)
    return first, second


def _inputs(data: pd.DataFrame, target: str, day: int, slot: np.ndarray) -> pd.DataFrame:
    """Only what is known at the start of each day."""
    truth, last_seen = data[target], np.maximum(0, np.arange(len(data)) - slot - 1)
    known = pd.get_dummies(data.drop(columns=target)).astype(float)
    columns = {f"{days} days ago": truth.shift(days * day) for days in _LAGGED_DAYS}
    columns["last"] = pd.Series(truth.to_numpy()[last_seen], data.index)
    columns["last day"] = pd.Series(truth.rolling(day).mean().to_numpy()[last_seen], data.index)
    weekdays = pd.get_dummies(pd.DatetimeIndex(data.index).day_name()).astype(float).set_axis(data.index)
    parts = [known, known.pow(2).add_suffix(" squared"), known.shift(day).add_suffix(" a day ago"), weekdays]
    return pd.concat([pd.DataFrame(columns), *parts], axis=1)
