# One softmax map minus λ times another
_target_: tsbench.attention.differential.DifferentialAttention
lambda_form: softplus # one positive number a layer; or free: one unconstrained number a head
rms_norm: weights # on the rows of the map (weights), on each head's output, or none
drop_weights: true # dropout on the map
norm_inputs: false # an RMS norm before each of Q, K and V
wide_values: false # values twice as wide as the model
