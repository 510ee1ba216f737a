lr: {low: 1.0e-5, high: 1.0e-2, log: true}
dann_lambda: {low: 0.01, high: 1.0, log: true}
