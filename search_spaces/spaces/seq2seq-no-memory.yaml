lr_seq2seq: {low: 2.0e-4, high: 2.0e-2, log: true}
lr_classifier: {low: 2.0e-4, high: 3.0e-2, log: true}
l2: {low: 1.0e-7, high: 2.0e-3, log: true}
embedding_dropout: {low: 0.0, high: 0.7}
classifier_dropout: {low: 0.0, high: 0.6}
k: {low: 1, high: 10}
train_embeddings: {choices: [false, true]}
w: {low: 0.01, high: 0.8, log: true}
connective_dropout: {low: 0.0, high: 1.0}
