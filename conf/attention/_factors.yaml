destationary: false # rescale and shift the scores by the learned τ and Δ
projector_hidden: [128, 128] # the hidden layers of the two networks that give τ and Δ
