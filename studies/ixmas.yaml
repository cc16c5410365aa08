# GCDL paper, Figure 4: rank-1 on IXMAS, leaving one action out, over all pairs of cameras.
# You bring the features: run it in the folder that holds the files named below, or copy it and edit them.
# Each method runs as published, and again as `name+` with our additions open to the search.
name: ixmas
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

methods:
  ctsvm: {published: true}
  ctsvm+: {use: ctsvm}
  rkctsvm: {published: true}
  rkctsvm+: {use: rkctsvm}
  cdl: {published: true}
  cdl+: {use: cdl}
  ccca: {published: true}
  ccca+: {use: ccca}
  slim2: {published: true}
  slim2+: {use: slim2}
  gcdl1: {published: true, params: {n_neighbors: 2}}
  gcdl1+: {use: gcdl1}
  gcdl2: {published: true, params: {n_neighbors: 2}}
  gcdl2+: {use: gcdl2}

published:
  - source: GCDL paper, Figure 4 (the averages in its text)
    dataset: ixmas
    features: ixmas-cuboids
    metric: rank1
    scores:
      ctsvm: {average: 0.7564}
      rkctsvm: {average: 0.7072}
      cdl: {average: 0.7038}
      ccca: {average: 0.6698}
      slim2: {average: 0.7704}
      gcdl1: {average: 0.8022}
      gcdl2: {average: 0.8014}
