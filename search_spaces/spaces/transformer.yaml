lr: {low: 5.0e-6, high: 2.0e-4, log: true}
batch_size: {choices: [16, 32]}
