# GCDL paper, Table IV: MAP on Wiki with bags of visual words and of words (training rows first).
# The paper's GMA is taken to be GMLDA.
# You bring the features: run it in the folder that holds the files named below, or copy it and edit them.
# Each method runs as published, and again as `name+` with our additions open to the search.
name: wiki-bow
repeats: 10
metrics: [map]
search: {trials: 40, folds: 3}

datasets:
  small: {source: wiki, views: {image: bovw500.npy, text: bow1000.npy}}
  large: {source: wiki, views: {image: bovw1000.npy, text: bow5000.npy}}

methods:
  cca: {published: true}
  cca+: {use: cca}
  gmlda: {published: true}
  gmlda+: {use: gmlda}
  scdl: {published: true}
  scdl+: {use: scdl}
  slim2: {published: true}
  slim2+: {use: slim2}
  ccca: {published: true}
  ccca+: {use: ccca}
  cdl: {published: true}
  cdl+: {use: cdl}
  gcdl1: {published: true}
  gcdl1+: {use: gcdl1}
  gcdl2: {published: true}
  gcdl2+: {use: gcdl2}

published:
  - source: GCDL paper, Table IV
    dataset: small
    features: wiki-bovw500-bow1000
    metric: map
    scores:
      cca: {image_to_text: 0.1767, text_to_image: 0.1809, average: 0.1788}
      gmlda: {image_to_text: 0.2245, text_to_image: 0.2148, average: 0.2197}
      scdl: {image_to_text: 0.2341, text_to_image: 0.1988, average: 0.216}
      slim2: {image_to_text: 0.2399, text_to_image: 0.2025, average: 0.2212}
      ccca: {image_to_text: 0.2141, text_to_image: 0.1685, average: 0.1913}
      cdl: {image_to_text: 0.2277, text_to_image: 0.1978, average: 0.2127}
      gcdl1: {image_to_text: 0.2396, text_to_image: 0.2257, average: 0.2327}
      gcdl2: {image_to_text: 0.236, text_to_image: 0.2143, average: 0.2251}
  - source: GCDL paper, Table IV
    dataset: large
    features: wiki-bovw1000-bow5000
    metric: map
    scores:
      cca: {image_to_text: 0.1994, text_to_image: 0.1859, average: 0.1926}
      gmlda: {image_to_text: 0.2093, text_to_image: 0.2267, average: 0.218}
      scdl: {image_to_text: 0.2527, text_to_image: 0.1981, average: 0.2254}
      slim2: {image_to_text: 0.2548, text_to_image: 0.2021, average: 0.2284}
      ccca: {image_to_text: 0.2415, text_to_image: 0.1989, average: 0.2202}
      cdl: {image_to_text: 0.2386, text_to_image: 0.2246, average: 0.2316}
      gcdl1: {image_to_text: 0.2437, text_to_image: 0.2386, average: 0.2411}
      gcdl2: {image_to_text: 0.2448, text_to_image: 0.2482, average: 0.2465}
