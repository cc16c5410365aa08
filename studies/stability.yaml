# GCDL paper, section VII: vary one of αx, αy and γ, and hold the others at their defaults. The data is bundled.
name: stability
repeats: 10
metrics: [map]

datasets:
  mfeat: {source: mfeat, views: [fou, kar]}

methods:
  gcdl1:
    search: {}
    sweep: &sweep
      alpha_x: {low: 2e-4, high: 2, log: true, points: 9}
      alpha_y: {low: 2e-4, high: 2, log: true, points: 9}
      gamma: {low: 1e-6, high: 100, log: true, points: 9}
  gcdl2: {search: {}, sweep: *sweep}
  gcdl1-published: {use: gcdl1, published: true, search: {}, sweep: *sweep}   # without our additions
  cdl: {search: {}, params: {n_atoms: 70}}   # for the time beside GCDL's
