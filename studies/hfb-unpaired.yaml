# GCDL paper, Table VI: rank-1 on HFB with (2, 4) and (4, 2) training images a subject.
# The paper does not say which view is first; visible light is taken to be.
# You bring the features: run it in the folder that holds the files named below, or copy it and edit them.
# Each method runs as published, and again as `name+` with our additions open to the search.
name: hfb-unpaired
repeats: 10
metrics: [rank1]
search: {trials: 20, folds: 3}

datasets:
  hfb-2-4:
    source: hfb
    views: {vis: "hfb.mat:vis", nir: "hfb.mat:nir"}
    labels: "hfb.mat:subject"
    unpaired: [2, 4]
  hfb-4-2:
    source: hfb
    views: {vis: "hfb.mat:vis", nir: "hfb.mat:nir"}
    labels: "hfb.mat:subject"
    unpaired: [4, 2]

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

published:
  - source: GCDL paper, Table VI
    dataset: hfb-2-4
    features: hfb-sift
    metric: rank1
    scores:
      ccca: {nir_to_vis: 0.6666, vis_to_nir: 0.5}
      kccca: {nir_to_vis: 0.6, vis_to_nir: 0.5416}
      cdl: {nir_to_vis: 0.65, vis_to_nir: 0.6}
      gcdl: {nir_to_vis: 0.6333, vis_to_nir: 0.6833}
      gcdl1: {nir_to_vis: 0.6916, vis_to_nir: 0.6916}
      gcdl2: {nir_to_vis: 0.7083, vis_to_nir: 0.7}
  - source: GCDL paper, Table VI
    dataset: hfb-4-2
    features: hfb-sift
    metric: rank1
    scores:
      ccca: {nir_to_vis: 0.475, vis_to_nir: 0.4333}
      kccca: {nir_to_vis: 0.6166, vis_to_nir: 0.475}
      cdl: {nir_to_vis: 0.6333, vis_to_nir: 0.55}
      gcdl: {nir_to_vis: 0.6416, vis_to_nir: 0.6333}
      gcdl1: {nir_to_vis: 0.65, vis_to_nir: 0.6583}
      gcdl2: {nir_to_vis: 0.625, vis_to_nir: 0.675}
