# A first study, on bundled data: match handwritten digits across two kinds of feature.
name: quickstart
repeats: 10
metrics: [map, rank1]
search: {folds: 1}

datasets:
  digits: {source: mfeat, views: [fou, kar]}

methods:
  gcdl1: {trials: 3}  # half of its default, to be quick
  rlpls: {}
