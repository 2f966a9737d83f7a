"""The Hydra config tree, installed as tsbench.conf."""
