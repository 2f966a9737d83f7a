# Summarise a dataset. Takes dataset=NAME and its settings, as in dataset=file dataset.path=FILE.
format: table # or json
plot: null # draw the target and its wavelet bands into this .png, .svg or .pdf file
