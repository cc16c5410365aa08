"""The studies that come with xmsearch."""

from pathlib import Path

from xmsearch.core.errors import InputError, unknown


def shipped() -> dict[str, Path]:
    # A wheel holds them inside the package; a checkout, beside it.
    package = Path(__file__).parents[1]
    folder = package / "studies" if (package / "studies").is_dir() else package.parent / "studies"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def locate(study: str | Path) -> Path:
    path = Path(study).expanduser()
    if path.is_file():
        return path
    if str(study) in shipped():
        return shipped()[str(study)]
    nearby = [str(path.with_name(file.name)) for file in path.parent.glob("*.y*ml")] if path.name else []
    raise InputError(unknown("study", str(study), [*nearby, *shipped()]))
