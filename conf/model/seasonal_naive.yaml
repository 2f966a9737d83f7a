# Repeats the last season
_target_: tsbench.models.naive.SeasonalNaive
period: null # in steps; null takes it from the data's time step
