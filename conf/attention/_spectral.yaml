modes: 64 # Fourier bins in use
equations: paper # or released: what the FEDformer authors' code computes
shared_blocks: false # one block for all layers
activation: tanh # of cross-attention's scores; softmax has no poles
