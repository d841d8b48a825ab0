"""Decide which column plays which role: from `columns`, else the header, else the order."""

from hpcblr.base import InputError
from hpcblr.data.cells import Cells, Column
from hpcblr.data.roles import SKIP, Roles, is_magnitude, plain
from hpcblr.data.sources import Columns

_BAND_NAMES = ("band", "filter", "filtercode", "passband")


def assign(cells: Cells, roles: Roles, wanted: Columns, notes: list[str]) -> dict[str, Column]:
    origin, columns = cells.origin.name, cells.columns
    if isinstance(wanted, tuple):
        chosen = _as_listed(cells, roles, wanted, notes)
    elif wanted or any(column.name for column in columns):
        chosen = _by_name(cells, roles, wanted or {})
        unused = [c.name or f"no. {i + 1}" for i, c in enumerate(columns) if i not in chosen]
        if unused:
            notes.append(f"{origin}: ignored these columns: {', '.join(unused)}.")
    elif len(roles.required) <= len(columns) <= len(roles.default):
        chosen = dict(enumerate(roles.default[: len(columns)]))
    else:
        raise InputError(
            f"{cells.origin.at(0)}: there are {len(columns)} columns and no header, where "
            f"{', '.join(roles.default)} were expected. Add a header, or say what each column "
            f'is, as in {roles.example}, with "{SKIP}" for those to leave out.'
        )
    for index, column in enumerate(columns):
        is_band = plain(column.name) in _BAND_NAMES and "flux" in chosen.values()
        if is_band and index not in chosen and (column.values != column.values[:1]).any():
            notes.append(
                f"{origin}: rows with different {column.name!r} were read as one series. "
                "Unless they are on one flux scale, keep the rows of one band."
            )
    return {role: columns[index] for index, role in chosen.items()}


def _as_listed(
    cells: Cells, roles: Roles, wanted: tuple[str, ...], notes: list[str]
) -> dict[int, str]:
    if len(wanted) != len(cells.columns):
        raise InputError(
            f"{cells.origin.name} has {len(cells.columns)} columns, but `columns` lists "
            f'{len(wanted)}. List them all in order, with "{SKIP}" for those to leave out.'
        )
    chosen = {index: role for index, role in enumerate(wanted) if role != SKIP}
    for index, role in chosen.items():
        name = cells.columns[index].name
        if roles.of(name) not in (None, role):
            notes.append(f"{cells.origin.name}: read {name!r} as {role}, as `columns` says.")
    return chosen


def _by_name(cells: Cells, roles: Roles, wanted: dict[str, str]) -> dict[int, str]:
    origin, names = cells.origin.name, [column.name for column in cells.columns]
    found = f"The columns are {', '.join(map(repr, names))}" if any(names) else "There is no header"
    chosen: dict[int, str] = {}
    for role, name in wanted.items():
        matches = [i for i, own in enumerate(names) if own == name]
        matches = matches or [i for i, own in enumerate(names) if own and plain(own) == plain(name)]
        if len(matches) != 1 or matches[0] in chosen:
            raise InputError(
                f"{origin}: `columns` needs one column called {name!r} for {role} alone. "
                f"{found}. Correct the name, or list the roles in order, as in {roles.example}."
            )
        chosen[matches[0]] = role

    optional = [(role,) for role in roles.patterns if not any(role in g for g in roles.required)]
    for group in (*roles.required, *optional):
        if wanted.keys() & group:
            continue
        matches = [i for i, name in enumerate(names) if roles.of(name) in group and i not in chosen]
        if len(matches) == 1:
            chosen[matches[0]] = str(roles.of(names[matches[0]]))
        elif matches or group in roles.required:
            if any(map(is_magnitude, names)) and not any(roles.of(n) == "flux" for n in names):
                raise magnitudes_refused(origin)
            raise InputError(
                f"{origin}: {'more than one' if matches else 'no'} column has a usual name for "
                f"{' or '.join(group)}. {found}. Rename one, or say which it is with "
                f'columns = {{ {group[0]} = "NAME" }}.'
            )
    return chosen


def magnitudes_refused(origin: str) -> InputError:
    return InputError(
        f"{origin} holds magnitudes, which are not supported. Convert them to fluxes: "
        "flux = 10**(-0.4 * mag), error = 0.921 * flux * mag_error."
    )
