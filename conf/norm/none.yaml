# The model sees the standardised data as it is
_target_: null
