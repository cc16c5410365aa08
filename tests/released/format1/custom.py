import numpy as np
from sklearn.linear_model import Ridge

from xmsearch import Matcher, Range


class Regress(Matcher):
    def __init__(self, ridge=1.0, measure="cosine"):
        self.ridge, self.measure = ridge, measure

    @classmethod
    def search_space(cls, data):
        return {"ridge": Range(0.01, 100.0, log=True)}

    def fit(self, X, Y, labels=None):
        self.map_ = Ridge(self.ridge).fit(X, Y)
        return self

    def embed(self, data, view):
        return self.map_.predict(data) if view == "x" else np.asarray(data)
