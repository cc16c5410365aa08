"""The data sources: their keys, their papers' protocols, where to get them and whom to cite."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xmsearch.core.errors import InputError, unknown

_PART_KEYS = ("views", "items", "labels", "groups")
_FILE_KEYS = (*_PART_KEYS, "train", "validation", "test", "id", "paired", "classes", "skip_unlabelled")


@dataclass(frozen=True, kw_only=True)
class Source:
    title: str
    how_to_get: str
    citation: str = ""
    keys: tuple[str, ...] = _FILE_KEYS
    """The study-file keys that apply, beside those of every source."""
    views: tuple[str, ...] = ()
    """Empty where the user names the views."""
    other_views: tuple[str, ...] = ()
    """Views that the paper leaves out."""
    encoders: Mapping[str, str] = field(default_factory=dict)
    """For each view of texts or images, the default encoder. None of these needs a download."""
    subsets: tuple[str, ...] = ()
    """The choices of ``subset:``. The first is the default."""
    queries: tuple[str, ...] = ()
    split: Mapping[str, Any] | None = None
    """The default ``split:``; None where one comes with the data."""
    preprocess: Mapping[str, Any] = field(default_factory=dict)
    folder: str = ""
    contents: tuple[str, ...] = ()
    """What the folder must hold."""
    url: str = ""
    """An archive that ``datasets fetch`` can download."""
    sha256: Mapping[str, str] = field(default_factory=dict)
    """Of each file to take from that archive."""

    @property
    def own_files(self) -> bool:
        """The user brings the features and the labels."""
        return not self.views


_WIKI_SHA256 = {
    "raw_features.mat": "ca628f765a69575e168ab29eb97f5ade12fadf47b31de1328c7ff631c7f225ae",
    "trainset_txt_img_cat.list": "30c1ba8afbe90da5986de9b12496b6dd2e4680d3876b79ab7aae2e437d5819a3",
    "testset_txt_img_cat.list": "ec3123ee31cc89dd95fbeb23eb73b2ecfd1d8909bba863723471aad99408c1eb",
}
_WIKI: dict[str, Any] = {
    "how_to_get": "run `xmsearch datasets fetch wiki`, or see http://www.svcl.ucsd.edu/projects/crossmodal/",
    "citation": "Rasiwasia et al., A new approach to cross-modal multimedia retrieval, ACM Multimedia 2010",
    "keys": ("path", "views", "train", "test", "classes"),
    "views": ("image", "text"),
    "folder": "wiki",
    "contents": tuple(_WIKI_SHA256),
    "url": "http://www.svcl.ucsd.edu/projects/crossmodal/wiki_nodata_top10cats.tar.gz",
    "sha256": _WIKI_SHA256,
}
_QMUL_SUBSETS = ("shoes", "chairs")
MULTI30K_PARTS = {"train": "train", "validation": "val", "test": "test_2016_flickr"}
"""How the names of each part's files start."""

SOURCES: Mapping[str, Source] = {
    "mfeat": Source(
        title="Multiple Features: 2000 handwritten digits in six views",
        how_to_get="bundled with xmsearch",
        citation="R. P. W. Duin, Multiple Features, UCI Machine Learning Repository",
        keys=("views", "classes"),
        views=("fou", "fac", "kar", "pix", "zer"),
        other_views=("mor",),
        split={},
    ),
    "wiki": Source(title="Wiki: 2173 + 693 image–text pairs in 10 classes", **_WIKI),
    "wiki-reduced": Source(title="Reduced Wiki: 5 classes × 100 pairs", split={"per_class": 100}, **_WIKI),
    "cuhk": Source(
        title="CUHK face sketches: 88 + 100 photo–sketch pairs",
        how_to_get="download the cropped student set from http://mmlab.ie.cuhk.edu.hk/archive/facesketch.html",
        citation="Wang and Tang, Face photo-sketch synthesis and recognition, IEEE TPAMI 2009",
        keys=("path",),
        views=("photo", "sketch"),
        queries=("sketch",),
        preprocess={"unit": True, "pca": 80},
        folder="cuhk",
        contents=("Training photo", "Training sketch", "Testing photo", "Testing sketch"),
    ),
    "voc2007": Source(
        title="Pascal VOC2007: 2808 + 2841 single-label image–tag pairs",
        how_to_get="get the GIST and tag features that Hwang and Grauman published with their paper",
        citation="Hwang and Grauman, Accounting for the relative importance of objects in image retrieval, BMVC 2010",
        keys=("path",),
        views=("image", "text"),
        folder="voc2007",
        contents=("train.mat", "test.mat"),
    ),
    "pascal-sentence": Source(
        title="Pascal Sentence: 1000 photos in 20 classes, with about five captions each",
        how_to_get="save the photos of https://vision.cs.uiuc.edu/pascal-sentences/ in images/, their captions in "
        "captions.csv (name, caption) and their classes in items.csv (name, label)",
        citation="Rashtchian, Young, Hodosh and Hockenmaier, Collecting image annotations using Amazon's Mechanical "
        "Turk, NAACL HLT workshop 2010",
        keys=("path", "encoder", "pool", "classes"),
        views=("image", "text"),
        encoders={"image": "hog", "text": "tfidf"},
        split={"test_fraction": 0.2},
        folder="pascal-sentence",
        contents=("images", "captions.csv", "items.csv"),
    ),
    "qmul": Source(
        title="QMUL sketches and photos' edge maps: 304 + 115 shoes, 200 + 97 chairs",
        how_to_get="get the .mat files of edge maps and sketches that the authors published with their paper",
        citation="Yu et al., Sketch me that shoe, CVPR 2016",
        keys=("path", "subset", "encoder"),
        views=("photo", "sketch"),
        encoders={"photo": "hog", "sketch": "hog"},
        subsets=_QMUL_SUBSETS,
        queries=("sketch",),
        folder="qmul",
        contents=tuple(
            f"{subset}_{kind}_db_{part}.mat"
            for subset in _QMUL_SUBSETS
            for kind in ("edge", "sketch")
            for part in ("train", "test")
        ),
    ),
    "multi30k": Source(
        title="Multi30k: 29,000 + 1,014 + 1,000 sentences in English and German",
        how_to_get="copy the files from data/task1/raw of https://github.com/multi30k/dataset",
        citation="Elliott, Frank, Sima'an and Specia, Multi30K: multilingual English-German image descriptions, 2016",
        keys=("path", "encoder"),
        views=("en", "de"),
        encoders={"en": "tfidf", "de": "tfidf"},
        folder="multi30k",
        contents=tuple(f"{stem}.{language}.gz" for stem in MULTI30K_PARTS.values() for language in ("en", "de")),
    ),
    "hfb": Source(
        title="HFB visible and near-infrared faces: 70 + 30 subjects",
        how_to_get="request the images from CASIA; give your features as `views` and the subjects as `labels`",
        citation="Li, Lei and Ao, The HFB face database for heterogeneous face biometrics research, CVPRW 2009",
        split={"test_fraction": 0.3, "unseen_classes": True},
        preprocess={"pca": 200},
    ),
    "ixmas": Source(
        title="IXMAS actions from five cameras: leave one action out",
        how_to_get="get the videos from INRIA; give each camera's features as `views` and the actions as `labels`",
        citation="Weinland, Ronfard and Boyer, Free viewpoint action recognition using motion history volumes, 2006",
        split={"leave_one_class_out": True},
    ),
    "files": Source(title="Your own features, texts or images", how_to_get="run `xmsearch init FILE...`", split={}),
}


def source_named(name: str) -> Source:
    if name not in SOURCES:
        raise InputError(unknown("source", name, SOURCES))
    return SOURCES[name]


def _lacking(source: Source, folder: Path) -> list[str]:
    return [name for name in source.contents if not (folder / name).exists()]


def folder_of(source: Source) -> Path:
    """Under XMSEARCH_DATA, else in the user's cache: the first that is complete, or else the first."""
    from platformdirs import user_cache_path

    roots = [os.environ.get("XMSEARCH_DATA"), user_cache_path("xmsearch")]
    places = [Path(root).expanduser() / source.folder for root in roots if root]
    return next((folder for folder in places if not _lacking(source, folder)), places[0])


def status(source: Source) -> str:
    if not source.folder:
        return "needs your files" if source.own_files else "present"
    folder = folder_of(source)
    return f"missing from {folder}" if _lacking(source, folder) else f"present in {folder}"


def locate(name: str, path: str | None, base: Path) -> Path:
    """The folder that holds a source's files, or an error that says how to get them."""
    source = SOURCES[name]
    folder = base / Path(path).expanduser() if path else folder_of(source)
    if lacking := _lacking(source, folder):
        raise InputError(
            f"source {name!r} is missing: {folder} lacks {', '.join(map(repr, lacking))}. "
            f"To get it, {source.how_to_get} (or, if it is elsewhere, set `path:` or XMSEARCH_DATA)"
        )
    return folder
