c: {low: 0.01, high: 100.0, log: true}
max_ngram: {low: 1, high: 3}
min_count: {low: 1, high: 5}
balanced: {choices: [false, true]}
