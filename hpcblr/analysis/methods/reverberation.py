"""The direction of flow, what a solution rests on, and whether it describes the line."""

from hpcblr.analysis.line_checks import line_checks
from hpcblr.analysis.line_remarks import line_remarks
from hpcblr.analysis.summary import Summary, share_of
from hpcblr.analysis.verdict import named_columns
from hpcblr.sampling.weights import Weighting
from hpcblr.store.record import Record

fit_checks = line_checks


def annotate(part: Summary, record: Record, weighting: Weighting) -> None:
    if remarks := list(line_remarks(record, named_columns(record, weighting), weighting.weights)):
        part["remarks"] = remarks
    if "f_flow" not in record.header.columns:
        return
    part["inflow"] = share_of(weighting.means(named_columns(record, weighting)["f_flow"] < 0.5))
    # Only its side of 0.5 matters (Raimundo et al. 2020, section 5.2).
    entry = part["parameters"]["f_flow"]
    entry["flags"] = ["unconstrained"] if entry["lower"] < 0.5 < entry["upper"] else []
