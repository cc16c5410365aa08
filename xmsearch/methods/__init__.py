"""The built-in matchers, by the names that study files use. Listing them imports none."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple


class Entry(NamedTuple):
    file: str
    class_name: str
    preset: Mapping[str, Any] = MappingProxyType({})
    """Parameters that the name fixes."""

    @property
    def module(self) -> str:
        return f"{__name__}.{self.file}"


BUILT_IN = {
    "gcdl": Entry("gcdl", "GCDL", {"modification": 0}),
    "gcdl1": Entry("gcdl", "GCDL", {"modification": 1}),
    "gcdl2": Entry("gcdl", "GCDL", {"modification": 2}),
    "rlpls": Entry("rlpls", "RLPLS"),
    "posterior": Entry("posterior", "Posterior"),
    "cca": Entry("cca", "CCA"),
    "mcca": Entry("cca", "MeanCCA"),
    "ccca": Entry("cca", "ClusterCCA"),
    "kcca": Entry("kernel_cca", "KernelCCA"),
    "kmcca": Entry("kernel_cca", "KernelMeanCCA"),
    "kccca": Entry("kernel_cca", "KernelClusterCCA"),
    "pls": Entry("pls", "PLS"),
    "kpls": Entry("kpls", "KernelPLS"),
    "bilinear": Entry("bilinear", "Bilinear"),
    "eigentransform": Entry("eigentransform", "Eigentransformation"),
    "scm": Entry("scm", "SCM"),
    "gmlda": Entry("gma", "GMLDA"),
    "gmmfa": Entry("gma", "GMMFA"),
    "mvda": Entry("mvda", "MvDA"),
    "mvda_vc": Entry("mvda", "MvDAVC"),
    "lgcfl": Entry("lgcfl", "LGCFL"),
    "csc": Entry("csc", "CoupledSparseCoding"),
    "scdl": Entry("scdl", "SCDL"),
    "cdl": Entry("cdl", "CDL"),
    "slim2": Entry("slim2", "SliM2"),
    "ctsvm": Entry("ctsvm", "CTSVM"),
    "rkcca": Entry("ctsvm", "ReducedKernelCCA"),
    "rkctsvm": Entry("ctsvm", "ReducedKernelCTSVM"),
    "random": Entry("random_ranking", "RandomRanking"),
}
