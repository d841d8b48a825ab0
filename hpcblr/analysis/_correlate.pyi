from hpcblr.base import Floats

def one_way(
    time: Floats,
    season: Floats,
    flux: Floats,
    point_time: Floats,
    point_flux: Floats,
    lags: Floats,
    min_pairs: float,
    min_overlap: float,
) -> Floats: ...
