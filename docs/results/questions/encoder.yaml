# A small fine-tuned encoder against n-grams, and with context. The rows join `reference:benchmark`,
# which has `linear` on the same folds. A search would take days on a CPU, so both encoders have one
# usual recipe, and one trial serves all folds.
data: {gdtb: gdtb}
task: level1
settings: [cv]
metric: macro_f1
margin: 1
search: {tune: once, repeats: 1}
seeds: 1
models:
  minilm: &encoder
    model: transformer
    encoder: sentence-transformers/all-MiniLM-L6-v2
    lr: 1e-4
    batch_size: 32
    dropout: 0.1
    warmup: 0.06
    max_epochs: 3
  minilm-context: {<<: *encoder, context: 16}
