# The GCDL paper's unpaired experiment (section VI-F) on bundled data. CDL needs pairs, and gets the paired subset.
name: mfeat-unpaired
repeats: 10
metrics: [map, rank1]
search: {trials: 12, folds: 2}

datasets:
  few-2-4: {source: mfeat, views: [fou, kar], unpaired: [2, 4]}
  few-4-2: {source: mfeat, views: [fou, kar], unpaired: [4, 2]}
  more-10-40: {source: mfeat, views: [fou, kar], unpaired: [10, 40]}

methods:
  ccca: {}
  cdl: {}
  gcdl: {}
  gcdl1: {}
  gcdl2: {}
