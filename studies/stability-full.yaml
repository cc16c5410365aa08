# Parameter stability on three data sets, around each method's defaults. CUHK has one relevant photo, so its MAP is the
# mean reciprocal rank.
name: stability-full
repeats: 10
metrics: [map]

datasets:
  mfeat: {source: mfeat, views: [fou, kar]}
  wiki: {source: wiki}
  cuhk: {source: cuhk}

methods:
  gcdl1:
    search: {}
    sweep: &sweep
      alpha_x: &alpha {low: 2e-4, high: 2, log: true, points: 9}
      alpha_y: *alpha
      gamma: &gamma {low: 1e-6, high: 100, log: true, points: 9}
      eta: {low: 1e-3, high: 100, log: true, points: 6}
      n_neighbors: [1, 2, 4, 8]
      n_atoms: [8, 16, 32, 64, 128]
  gcdl2: {search: {}, sweep: *sweep}
  gcdl1-published:   # without our additions
    use: gcdl1
    published: true
    search: {}
    sweep: {alpha_x: *alpha, alpha_y: *alpha, gamma: *gamma}
  cdl: {search: {}, params: {n_atoms: 70}}   # for the time beside GCDL's
  rlpls:
    datasets: [mfeat, wiki]
    search: {}
    sweep:
      n_gaussians: [1, 2, 4, 8, 16]
      n_components: [5, 10, 20, 40, 80]
      width: {low: 0.025, high: 25, log: true, points: 7}
