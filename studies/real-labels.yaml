# What RL-PLS's real labels add to binary ones, with the same search for each.
name: real-labels
repeats: 10
metrics: [map]

datasets:
  wiki: {source: wiki}

methods:
  real: {use: rlpls, published: true}
  binary: {use: rlpls, published: true, params: {labels: binary}}
  real+: {use: rlpls}
  binary+: {use: rlpls, params: {labels: binary}}
