import tinydnn

assert tinydnn.total([1, 2, 3]) == 6
