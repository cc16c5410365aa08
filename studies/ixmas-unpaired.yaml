# GCDL paper, Figure 8: IXMAS with 6 training samples an action in one view and 4 in the other.
# The paper gives these results as bars only, so there are no published numbers to carry.
# You bring the features: run it in the folder that holds the files named below, or copy it and edit them.
# Each method runs as published, and again as `name+` with our additions open to the search.
name: ixmas-unpaired
repeats: 10
metrics: [rank1]
search: {trials: 8, folds: 1}

datasets:
  ixmas:
    source: ixmas
    views:
      cam0: "ixmas.mat:cam0"
      cam1: "ixmas.mat:cam1"
      cam2: "ixmas.mat:cam2"
      cam3: "ixmas.mat:cam3"
      cam4: "ixmas.mat:cam4"
    labels: "ixmas.mat:action"
    unpaired: [6, 4]

methods:
  ccca: {published: true}
  ccca+: {use: ccca}
  kccca: {published: true}
  kccca+: {use: kccca}
  cdl: {published: true}
  cdl+: {use: cdl}
  gcdl: {published: true}
  gcdl+: {use: gcdl}
  gcdl1: {published: true}
  gcdl1+: {use: gcdl1}
  gcdl2: {published: true}
  gcdl2+: {use: gcdl2}
