pretrain_lr: {low: 1.0e-5, high: 1.0e-2, log: true}
lr: {low: 1.0e-7, high: 1.0e-3, log: true}
lr_discriminator: {low: 1.0e-7, high: 1.0e-2, log: true}
label_smoothing: {low: 0.01, high: 0.3}
lr_reconstruction: {low: 1.0e-5, high: 3.0e-2, log: true}
