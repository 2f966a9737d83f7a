# Search a model's settings on validation. Takes every training setting; a,b,c or interval(a,b) searches it, and one value fixes it.
trials: 30 # the budget of each search; null for seconds alone
seconds: null # a budget in seconds of trials; whichever runs out first ends the search
seeds: 3 # the winner is then run and scored with this many seeds
