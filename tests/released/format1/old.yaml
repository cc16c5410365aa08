{
 "name": "old",
 "repeats": 2,
 "metrics": [
  "map",
  "rank1"
 ],
 "search": {
  "trials": 4,
  "folds": 2
 },
 "datasets": {
  "d": {
   "source": "files",
   "views": {
    "a": "data.npz:X",
    "b": "data.npz:Y"
   },
   "labels": "data.npz:labels",
   "split": {
    "train_first": 30
   }
  }
 },
 "methods": {
  "gcdl": {
   "search": {},
   "params": {
    "n_atoms": 8
   }
  },
  "gcdl1": {
   "search": {},
   "params": {
    "n_atoms": 8
   }
  },
  "gcdl2": {
   "search": {},
   "params": {
    "n_atoms": 8
   }
  },
  "rlpls": {
   "search": {},
   "params": {}
  },
  "posterior": {
   "search": {},
   "params": {}
  },
  "cca": {
   "sweep": {
    "ridge": [
     0.01,
     1.0
    ]
   }
  },
  "mcca": {
   "search": {},
   "params": {}
  },
  "ccca": {
   "search": {},
   "params": {}
  },
  "kcca": {
   "search": {},
   "params": {}
  },
  "kmcca": {
   "search": {},
   "params": {}
  },
  "kccca": {
   "search": {},
   "params": {}
  },
  "pls": {
   "search": {},
   "params": {}
  },
  "kpls": {
   "search": {},
   "params": {}
  },
  "bilinear": {
   "search": {},
   "params": {}
  },
  "eigentransform": {
   "search": {},
   "params": {}
  },
  "scm": {
   "search": {},
   "params": {}
  },
  "gmlda": {
   "search": {},
   "params": {}
  },
  "gmmfa": {
   "search": {},
   "params": {}
  },
  "mvda": {
   "search": {},
   "params": {}
  },
  "mvda_vc": {
   "search": {},
   "params": {}
  },
  "lgcfl": {
   "search": {},
   "params": {}
  },
  "csc": {
   "search": {},
   "params": {
    "n_atoms": 8
   }
  },
  "scdl": {
   "search": {},
   "params": {
    "n_atoms": 8
   }
  },
  "cdl": {
   "search": {},
   "params": {
    "n_atoms": 8
   }
  },
  "slim2": {
   "search": {},
   "params": {
    "n_atoms": 8
   }
  },
  "ctsvm": {
   "search": {},
   "params": {}
  },
  "rkcca": {
   "search": {},
   "params": {}
  },
  "rkctsvm": {
   "search": {},
   "params": {}
  },
  "random": {
   "search": {},
   "params": {}
  },
  "forest": {
   "use": "posterior",
   "search": {},
   "params": {
    "n_trees": 3,
    "guidance": 0.5
   }
  },
  "landmarks": {
   "use": "rlpls",
   "search": {},
   "params": {
    "rank": 12,
    "kernel_x": "chi2"
   }
  },
  "reduced": {
   "use": "pls",
   "search": {},
   "params": {
    "preprocess.pca": 3,
    "preprocess.standardize": true
   }
  },
  "custom": {
   "use": "custom.py:Regress"
  }
 }
}
