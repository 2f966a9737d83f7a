# Our small settings, chosen on validation; they stand in each model's file under _compact_
_target_: tsbench.config.recipes.compact
