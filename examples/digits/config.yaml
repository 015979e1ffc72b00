components: 16
test_fraction: 0.3
logistic:
  C: 1.0
  max_iter: 1000
neighbours:
  n_neighbors: 3
