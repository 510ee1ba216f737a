# One small encoder, untuned: an epoch takes minutes on a CPU. Needs the `transformer` extra.
data: gdtb
task: level1
settings: [official]
metric: macro_f1
search: {default_spaces: false}
seeds: 3
models:
  transformer:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    lr: 1e-4
    max_epochs: 2
