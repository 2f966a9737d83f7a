# Chooses, tunes and combines models on validation; the default for your own data
_target_: tsbench.models.ensemble.Auto
_trained_: false
_searches_: true
seconds: 120 # for the search, the scores and the final fit together
blocks: 3 # validation blocks, each with a fit on the rows before it; fewer where rows are scarce
pretrained: [] # pretrained models to try as well: chronos, timesfm
candidates: null # a list of settings to combine in place of a search, as a run's choices.yaml has it
