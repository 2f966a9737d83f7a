# The model's own defaults
_target_: null
