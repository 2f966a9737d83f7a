# Full attention whose scores get back, as τ and Δ, what normalisation removed
defaults: [full, _self_]
destationary: true
