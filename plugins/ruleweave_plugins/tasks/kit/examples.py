"""The examples that ship with ruleweave."""

from importlib import resources
from pathlib import Path

from ruleweave.errors import InputError, unknown
from ruleweave.files import make_folder, read_text, replacing


def _shelf() -> Path:
    # An editable install holds only a copy of examples/, which would go stale.
    checkout = Path(__file__).parents[4]
    if (checkout / "kernel").is_dir() and (checkout / "examples").is_dir():
        return checkout / "examples"
    return Path(str(next(resources.files("ruleweave_examples").iterdir()))).parent


def list_examples() -> dict[str, str]:
    """Each example's name and summary, which is the first line of its config."""
    configs = sorted(_shelf().glob("*/config.toml"))
    return {path.parent.name: read_text(path).partition("\n")[0].lstrip("# ") for path in configs}


def copy_example(name: str, folder: Path) -> None:
    """Copy an example into a new folder."""
    if name not in list_examples():
        raise InputError(unknown("example", name, list_examples()))
    if folder.exists():
        raise InputError("this exists already; choose another folder", folder)
    for source in (_shelf() / name).rglob("*"):
        if source.is_file() and "__pycache__" not in source.parts:
            copy = folder / source.relative_to(_shelf() / name)
            make_folder(copy.parent)
            with replacing(copy, force=True) as file:
                file.write(source.read_bytes())
