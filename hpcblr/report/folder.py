"""The folder of a report. It replaces an earlier report's files, and no others."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib

from hpcblr.analysis.population import Population
from hpcblr.analysis.regression import Regression
from hpcblr.base import InputError
from hpcblr.campaign.folder import read_json, write_json
from hpcblr.report.contents import contents
from hpcblr.report.figures import style
from hpcblr.report.gallery import Subject, drawings
from hpcblr.report.page import Picture
from hpcblr.store.atomic import replacing
from hpcblr.store.outputs import check_output

PAGE, LIST = "index.html", "report.json"
ENDINGS = {"csv": "csv", "ecsv": "ecsv", "json": "json", "latex": "tex"}
DPI = 250


@dataclass(frozen=True)
class ReportFolder:
    path: Path
    formats: Sequence[str]
    """In which to keep the figures."""
    overwrite: bool

    def check(self, names: Sequence[str] = (PAGE,)) -> None:
        """Before anything is written."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. A report needs a folder.")
        ours = self._listed()
        taken = [n for n in (*names, LIST) if n not in ours and (self.path / n).exists()]
        if taken and not self.overwrite:
            raise InputError(
                f"{self.path / taken[0]} is no part of an earlier report, and would be replaced. "
                "Choose another folder, or use --overwrite."
            )

    def _listed(self) -> list[str]:
        return read_json(self.path / LIST).get("report", [])

    def is_current(self, stamp: str) -> bool:
        saved = read_json(self.path / LIST).get("stamp")
        return saved == stamp and all((self.path / name).exists() for name in self._listed())

    def write(self, subject: Subject, stamp: str = "") -> Path:
        """`stamp` stands for all that it was made from."""
        self.check()
        files, pictures = {}, []
        for name, drawing in drawings(subject).items():
            figure = drawing.draw()
            for format in dict.fromkeys(["png", *self.formats]):
                image = io.BytesIO()
                with matplotlib.rc_context(style.RC):
                    undated = {"CreationDate": None} if format == "pdf" else None
                    figure.savefig(image, format=format, dpi=DPI, metadata=undated)
                figure.set_layout_engine("none")  # It takes most of the time, and is now done.
                if format == "png":
                    pictures.append(Picture(name, drawing.caption, image.getvalue()))
                if format in self.formats:
                    files[f"figures/{name}.{format}"] = image.getvalue()
        page, tables = contents(subject)
        texts = {
            f"tables/{name}.{ending}": table(format) + "\n"
            for name, table in tables.items()
            for format, ending in ENDINGS.items()
        }
        texts |= {"references.txt": "\n".join([*page.references, ""]), PAGE: page.html(pictures)}
        files |= {name: text.encode(errors="replace") for name, text in texts.items()}
        if isinstance(subject, Population | Regression):
            for name in (name for name in files if (self.path / name).exists()):
                check_output(self.path / name, overwrite=True, inputs=subject.inputs)
        self._save(files, stamp)
        return self.path / PAGE

    def _save(self, files: dict[str, bytes], stamp: str) -> None:
        self.check(list(files))
        earlier = set(self._listed())
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.path} cannot be used as a folder: {error.strerror}") from None
        # Listed first, so that a report that is killed leaves no file that seems to be the user's.
        write_json(self.path / LIST, {"report": sorted({*earlier, *files, LIST})})
        for name, content in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            with replacing(self.path / name) as temporary:
                temporary.write_bytes(content)
        for stale in (
            path for part in ("figures", "tables") for path in self.path.glob(f"{part}/*")
        ):
            if (name := stale.relative_to(self.path).as_posix()) in earlier and name not in files:
                stale.unlink()
        write_json(self.path / LIST, {"report": [*files, LIST], "stamp": stamp})
