# Soft against hard labels. The corpus `discogem` has only majority labels, so this takes the 900 of
# its relations that crowd workers labelled again through questions and answers.
data: discogem-qa
settings: [cv]
metric: js_distance
baseline: hard
margin: 0.01
search: {sampler: random, trials: 12}
seeds: 1
models:
  hard: {model: linear}
  soft: {model: linear, soft_labels: true}
