# Run on the newest Python and at the lowest declared versions. It passes through Ray, Optuna, Numba, MLflow and the report.
repeats: 2
metrics: [map, recall@1]
search: {trials: 3, folds: 1}
datasets:
  digits: {source: mfeat, views: [fou, kar]}
methods:
  cca: {}
  rlpls: {}
  gcdl1: {search: {}}
