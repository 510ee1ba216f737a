pretrain_lr: {low: 1.0e-5, high: 1.0e-2, log: true}
label_smoothing: {low: 0.01, high: 0.3}
lr: {low: 1.0e-5, high: 1.0e-2, log: true}
