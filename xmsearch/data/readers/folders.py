"""Folders of images or of text files. A subfolder may name a class."""

import glob
from dataclasses import replace
from pathlib import Path, PurePosixPath

from xmsearch.core.errors import InputError
from xmsearch.core.media import Media
from xmsearch.data.readers import images
from xmsearch.data.readers.table import Table, natural_key, text_table, tidy
from xmsearch.data.readers.text import decoded

SUFFIXES = (*images.SUFFIXES, ".txt")
_CLUTTER = ("thumbs.db", "desktop.ini", "icon")


def file_key(name: str) -> str:
    """What the spellings of one file's name share: no suffix, no stray spaces, and no zeros before a number.

    >>> file_key("cats/007 .JPG"), file_key("7")
    ('cats/7', '7')
    """
    path = PurePosixPath(name.strip().replace("\\", "/"))
    stem = (path.stem if path.suffix.lower() in SUFFIXES else path.name).strip()
    if stem.isascii() and stem.isdigit():
        stem = stem.lstrip("0") or "0"
    return "/".join([*(part.strip() for part in path.parts[:-1]), stem])


def _suffix(path: Path) -> str:
    return Path(path.name.strip()).suffix.lower()


def _files(folder: Path) -> list[Path]:
    """The visible files in and below a folder, in natural order."""
    # Unlike Path.rglob, this follows linked subfolders and passes over hidden ones.
    names = glob.glob("**", root_dir=folder, recursive=True)  # noqa: PTH207
    shown = [Path(name) for name in names if "__MACOSX" not in name and Path(name).name.strip().lower() not in _CLUTTER]
    shown.sort(key=lambda path: natural_key("/".join([*path.parts[:-1], path.stem.strip()])))
    return [folder / path for path in shown if not (folder / path).is_dir()]


def _is_image(path: Path) -> bool:
    return _suffix(path) in images.SUFFIXES or (_suffix(path) != ".txt" and images.is_image_file(path))


def image_files(folder: Path) -> list[Path]:
    """The images in and below a folder, in natural order."""
    found = [path for path in _files(folder) if _is_image(path)]
    if not found:
        raise InputError(f"{folder} holds no images ({', '.join(images.SUFFIXES)})")
    return found


def text_files(folder: Path) -> list[Path]:
    return [path for path in _files(folder) if _suffix(path) == ".txt"]


def read_folder(origin: str, folder: Path, encoding: str | None, *, texts: bool) -> Table:
    """The folder's images or, if it has none or ``texts`` is set, its text files. One image may stand for a folder."""
    if folder.is_file():
        return _listing(origin, [Path(folder.name)], Media("image", [str(folder)]))
    files = _files(folder)
    paths = [] if texts else [path for path in files if _is_image(path)]
    if paths:
        media = Media("image", [str(path) for path in paths])
    elif paths := [path for path in files if _suffix(path) == ".txt"]:
        media = Media("text", [tidy(decoded(str(path), path, encoding)) for path in paths])
    else:
        raise InputError(f"{folder} holds no images ({', '.join(images.SUFFIXES)}) and no .txt files")
    table = _listing(origin, [path.relative_to(folder) for path in paths], media)
    others = sorted(set(files) - set(paths))
    if others and not texts:
        note = f"{origin}: {len(others)} file(s) of other kinds, such as {others[0].name!r}, were passed over."
        return replace(table, notes=(note,))
    return table


def _listing(origin: str, paths: list[Path], media: Media) -> Table:
    """The columns ``name``, the path inside the folder, and ``folder``, the subfolder."""
    names = [path.as_posix() for path in paths]
    subfolders = [name.rpartition("/")[0] for name in names]
    table = text_table(origin, [names, subfolders], ["name", "folder"])
    return replace(table, upright=True, from_folder=True, media=media)
