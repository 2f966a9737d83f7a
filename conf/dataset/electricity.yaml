# Electricity use of 321 clients, hourly
_target_: tsbench.data.benchmarks.load
label: electricity # its name in messages and results
file: electricity.csv # looked for in data_dir
# where to get the file if it is not there
url: https://huggingface.co/datasets/thuml/Time-Series-Library/resolve/2b66e59ee19dac8f6f19fb5d4997f289fdfea357/electricity/electricity.csv
sha256: 7e45845d54c5219bad0ae6bc1b5316cf8ff9cead5d33fa998a5a51c2e4a497ad # checked on download
shape: [26304, 321] # rows and channels; a file of another shape is refused
borders: null # no fixed borders: split by proportion
