# GCDL paper, Table III: rank-1 on HFB, 70 / 30 subjects. The paper's GMA is taken to be GMLDA.
# You bring the features: run it in the folder that holds the files named below, or copy it and edit them.
# Each method runs as published, and again as `name+` with our additions open to the search.
name: hfb
repeats: 10
metrics: [rank1]
search: {trials: 20, folds: 3}

datasets:
  hfb:
    source: hfb
    views: {vis: "hfb.mat:vis", nir: "hfb.mat:nir"}
    labels: "hfb.mat:subject"

methods:
  cca: {published: true}
  cca+: {use: cca}
  mcca: {published: true}
  mcca+: {use: mcca}
  ccca: {published: true}
  ccca+: {use: ccca}
  kcca: {published: true}
  kcca+: {use: kcca}
  kmcca: {published: true}
  kmcca+: {use: kmcca}
  kccca: {published: true}
  kccca+: {use: kccca}
  gmlda: {published: true}
  gmlda+: {use: gmlda}
  mvda: {published: true}
  mvda+: {use: mvda}
  mvda_vc: {published: true}
  mvda_vc+: {use: mvda_vc}
  cdl: {published: true}
  cdl+: {use: cdl}
  slim2: {published: true}
  slim2+: {use: slim2}
  gcdl1: {published: true}
  gcdl1+: {use: gcdl1}
  gcdl2: {published: true}
  gcdl2+: {use: gcdl2}
  random: {search: {}}

published:
  - source: GCDL paper, Table III
    dataset: hfb
    features: hfb-sift
    metric: rank1
    scores:
      random: {nir_to_vis: 0.033, vis_to_nir: 0.033, average: 0.033}
      cca: {nir_to_vis: 0.564, vis_to_nir: 0.583, average: 0.574}
      mcca: {nir_to_vis: 0.468, vis_to_nir: 0.456, average: 0.462}
      ccca: {nir_to_vis: 0.627, vis_to_nir: 0.628, average: 0.628}
      kcca: {nir_to_vis: 0.596, vis_to_nir: 0.597, average: 0.597}
      kmcca: {nir_to_vis: 0.497, vis_to_nir: 0.487, average: 0.492}
      kccca: {nir_to_vis: 0.632, vis_to_nir: 0.638, average: 0.635}
      gmlda: {nir_to_vis: 0.475, vis_to_nir: 0.45, average: 0.463}
      mvda: {nir_to_vis: 0.533, vis_to_nir: 0.5, average: 0.517}
      mvda_vc: {nir_to_vis: 0.592, vis_to_nir: 0.592, average: 0.592}
      cdl: {nir_to_vis: 0.676, vis_to_nir: 0.626, average: 0.651}
      slim2: {nir_to_vis: 0.475, vis_to_nir: 0.517, average: 0.496}
      gcdl1: {nir_to_vis: 0.721, vis_to_nir: 0.741, average: 0.731}
      gcdl2: {nir_to_vis: 0.726, vis_to_nir: 0.74, average: 0.733}
