# The mean of all rows
_target_: my_parts.MeanAttention
bias: true
