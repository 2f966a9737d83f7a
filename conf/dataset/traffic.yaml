# Road occupancy at 862 sensors in California, hourly
_target_: tsbench.data.benchmarks.load
label: traffic # its name in messages and results
file: traffic.csv # looked for in data_dir
# where to get the file if it is not there
url: https://huggingface.co/datasets/thuml/Time-Series-Library/resolve/2b66e59ee19dac8f6f19fb5d4997f289fdfea357/traffic/traffic.csv
sha256: cb06463d56fa17d87f47027cd9389ceae82a69eddee51cdb61480e120dab0b16 # checked on download
shape: [17544, 862] # rows and channels; a file of another shape is refused
borders: null # no fixed borders: split by proportion
