# Two tidal waves, synthetic
_target_: my_parts.tides
days: 60
