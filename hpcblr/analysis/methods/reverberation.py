"""The direction of flow."""

from hpcblr.analysis.summary import Summary, share_of
from hpcblr.analysis.verdict import named_columns
from hpcblr.sampling.weights import Weighting
from hpcblr.store.record import Record


def annotate(part: Summary, record: Record, weighting: Weighting) -> None:
    if "f_flow" not in record.header.columns:
        return
    part["inflow"] = share_of(weighting.means(named_columns(record, weighting)["f_flow"] < 0.5))
    # Only its side of 0.5 matters (Raimundo et al. 2020, section 5.2).
    entry = part["parameters"]["f_flow"]
    entry["flags"] = ["unconstrained"] if entry["lower"] < 0.5 < entry["upper"] else []
