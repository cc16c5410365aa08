"""The built-in matchers, by the names that study files use. Listing them imports none."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple


class BuiltIn(NamedTuple):
    file: str
    class_name: str
    preset: Mapping[str, Any] = MappingProxyType({})
    """Parameters that the name fixes."""

    @property
    def module(self) -> str:
        return f"{__name__}.{self.file}"


BUILT_IN = {
    "gcdl": BuiltIn("gcdl", "GCDL", {"modification": 0}),
    "gcdl1": BuiltIn("gcdl", "GCDL", {"modification": 1}),
    "gcdl2": BuiltIn("gcdl", "GCDL", {"modification": 2}),
    "rlpls": BuiltIn("rlpls", "RLPLS"),
    "posterior": BuiltIn("posterior", "Posterior"),
    "cca": BuiltIn("cca", "CCA"),
    "mcca": BuiltIn("cca", "MeanCCA"),
    "ccca": BuiltIn("cca", "ClusterCCA"),
    "kcca": BuiltIn("kernel_cca", "KernelCCA"),
    "kmcca": BuiltIn("kernel_cca", "KernelMeanCCA"),
    "kccca": BuiltIn("kernel_cca", "KernelClusterCCA"),
    "pls": BuiltIn("pls", "PLS"),
    "kpls": BuiltIn("kpls", "KernelPLS"),
    "bilinear": BuiltIn("bilinear", "Bilinear"),
    "eigentransform": BuiltIn("eigentransform", "Eigentransformation"),
    "scm": BuiltIn("scm", "SCM"),
    "gmlda": BuiltIn("gma", "GMLDA"),
    "gmmfa": BuiltIn("gma", "GMMFA"),
    "mvda": BuiltIn("mvda", "MvDA"),
    "mvda_vc": BuiltIn("mvda", "MvDAVC"),
    "lgcfl": BuiltIn("lgcfl", "LGCFL"),
    "csc": BuiltIn("csc", "CoupledSparseCoding"),
    "scdl": BuiltIn("scdl", "SCDL"),
    "cdl": BuiltIn("cdl", "CDL"),
    "slim2": BuiltIn("slim2", "SliM2"),
    "ctsvm": BuiltIn("ctsvm", "CTSVM"),
    "rkcca": BuiltIn("ctsvm", "ReducedKernelCCA"),
    "rkctsvm": BuiltIn("ctsvm", "ReducedKernelCTSVM"),
    "cosine": BuiltIn("cosine", "Cosine"),
    "logistic": BuiltIn("logistic", "Logistic"),
    "procrustes": BuiltIn("procrustes", "Procrustes"),
    "csa": BuiltIn("csa", "CSA"),
    "asif": BuiltIn("asif", "ASIF"),
    "infonce": BuiltIn("infonce", "InfoNCE"),
    "dcca": BuiltIn("dcca", "DeepCCA"),
    "dscmr": BuiltIn("dscmr", "DSCMR"),
    "cmfh": BuiltIn("cmfh", "CMFH"),
    "dlfh": BuiltIn("dlfh", "DLFH"),
    "random": BuiltIn("random_ranking", "RandomRanking"),
}
