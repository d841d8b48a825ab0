"""Draws docs/demo.png from the fit of jobs/demo: python benchmarks/report_figure.py RESULT.h5"""

import io
import sys
from pathlib import Path

from PIL import Image

from hpcblr.report.writing import figures

panels = []
for figure in figures(sys.argv[1], "line_curve", "velocity_delay", "corner").values():
    figure.set_figheight(3.2)
    figure.savefig(image := io.BytesIO(), format="png", dpi=160)
    panels.append(Image.open(image))
step = panels[0].width + 24
sheet = Image.new("RGB", (step * len(panels), panels[0].height), "white")
for place, panel in enumerate(panels):
    sheet.paste(panel, (place * step + 12, 0))
small = sheet.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
small.save(Path(__file__).parents[1] / "docs" / "demo.png", optimize=True)
