echo value: 0.5
