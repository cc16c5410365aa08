# GCDL paper, Table II: rank-1 on CUHK, with sketches as queries. See: xmsearch datasets
# Each method runs as published, and again as `name+` with our additions open to the search.
name: cuhk
repeats: 10
metrics: [rank1]
# One search on 88 subjects can be lucky or unlucky by several points.
# Ten take about 35 core minutes. Delete the next line to have one.
search: {each_repeat: true}

datasets:
  cuhk: {source: cuhk}

methods:
  eigentransform: {published: true}
  eigentransform+: {use: eigentransform}
  pls: {published: true}
  pls+: {use: pls}
  bilinear: {published: true}
  bilinear+: {use: bilinear}
  scdl: {published: true}
  scdl+: {use: scdl}
  csc: {published: true}
  csc+: {use: csc}
  cdl: {published: true}
  cdl+: {use: cdl}
  ccca: {published: true}
  ccca+: {use: ccca}
  slim2: {published: true}
  slim2+: {use: slim2}
  gcdl1: {published: true}
  gcdl1+: {use: gcdl1}
  gcdl2: {published: true}
  gcdl2+: {use: gcdl2}

published:
  - source: GCDL paper, Table II
    dataset: cuhk
    features: cuhk
    metric: rank1
    scores:
      eigentransform: {sketch_to_photo: 0.81}
      pls: {sketch_to_photo: 0.936}
      bilinear: {sketch_to_photo: 0.942}
      scdl: {sketch_to_photo: 0.952}
      csc: {sketch_to_photo: 0.954}
      cdl: {sketch_to_photo: 0.974}
      ccca: {sketch_to_photo: 0.94}
      slim2: {sketch_to_photo: 0.94}
      gcdl1: {sketch_to_photo: 0.98}
      gcdl2: {sketch_to_photo: 0.98}
