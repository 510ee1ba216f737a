# Compares the model in own_model.py with a built-in one: discotune run own_model.yaml
data: demo
task: level1
baseline: linear
search: {trials: 4}
seeds: 3
models:
  linear:
  mine:
    model: own_model.py:BagOfWords    # relative to this file
    max_epochs: 5
