# A small fine-tuned encoder against n-grams, and with context. The folds and `linear` are those of
# the study `benchmark`. A search would take days on a CPU, so both encoders have one usual recipe.
data: {gdtb: gdtb}
task: level1
settings: [cv]
metric: macro_f1
baseline: linear
margin: 1
search: {sampler: random, trials: 4}
seeds: 1
models:
  linear:
  minilm: &encoder
    model: transformer
    encoder: sentence-transformers/all-MiniLM-L6-v2
    lr: 1e-4
    batch_size: 32
    dropout: 0.1
    warmup: 0.06
    max_epochs: 3
    cpu_bfloat16: true
  minilm-context: {<<: *encoder, context: 16}
