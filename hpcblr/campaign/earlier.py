"""What a folder's campaign.h5 already holds, so that a later batch loses none of it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hpcblr.analysis.caveats import listed
from hpcblr.base import InputError
from hpcblr.campaign.folder import Folder
from hpcblr.store import campaign_file

_REMEDY = "Choose another output, or use --overwrite."


@dataclass(frozen=True)
class Earlier:
    contents: str
    """The file's own mark, which changes whenever it is gathered anew."""
    states: dict[str, str]
    """Of each task whose results it holds, by name."""
    stamps: dict[str, str]
    """Of the tasks' jobs when it was gathered. Empty if the folder's plan is gone."""

    @classmethod
    def read(cls, folder: Folder) -> "Earlier | None":
        """None if there is no such file, or if it cannot be read as a campaign."""
        try:
            with campaign_file.reading(folder.gathered) as file:
                contents, states = file.attrs["contents"], campaign_file.states_held(file)
        except InputError:
            return None
        return cls(contents, states, folder.stamps_when_gathered(contents))

    def changed(self, stamps: Mapping[str, str]) -> list[str]:
        """Its tasks that a plan with these `stamps` lacks, or would fit in another way."""
        return [name for name in self.states if stamps.get(name, "") != self.stamps.get(name)]

    def lost(self, states: Mapping[str, str], stamps: Mapping[str, str]) -> list[str]:
        """Its tasks that a new file with these `states` lacks, or holds only as begun again."""
        return [
            name
            for name, state in self.states.items()
            if name not in states
            or (state == "done" != states[name] and stamps[name] == self.stamps.get(name))
        ]


def adopt_plan(folder: Folder, stamps: dict[str, str], overwrite: bool) -> None:
    """Make these the folder's tasks, unless that would cost it results."""
    earlier = Earlier.read(folder)
    if earlier and earlier.states and not overwrite:
        _refuse_to_replace(folder, earlier, stamps)
    folder.write_plan(stamps, earlier.contents if earlier else None)


def _refuse_to_replace(folder: Folder, earlier: Earlier, stamps: Mapping[str, str]) -> None:
    """Stop a batch with these tasks whose campaign.h5 would replace what it cannot make again."""
    if earlier.states.keys().isdisjoint(stamps):
        raise InputError(
            f"{folder.gathered} would be replaced, and holds another campaign: "
            f"{listed(list(earlier.states))}. {_REMEDY}"
        )
    present = set(os.listdir(folder.tasks))  # noqa: PTH208
    if only := [n for n in earlier.changed(stamps) if folder.result(n).name not in present]:
        raise InputError(
            f"{folder.gathered} would be replaced, and holds the only copy of {listed(only)}, "
            f"whose job, data or version of hpcblr has since changed. {_REMEDY}"
        )


def refuse_if_outdated(path: Path) -> None:
    """Stop a reader of a campaign.h5 whose fits a later batch in its folder is replacing."""
    if not (folder := Folder.holding(path)) or not (stamps := folder.stamps()):
        return
    if (earlier := Earlier.read(folder)) and (changed := earlier.changed(stamps)):
        raise InputError(
            f"{path} is out of date: a later batch has changed {listed(changed)}, and has not "
            "ended. Run that batch again to finish it. To read the earlier results, copy the file "
            "to another name."
        )
