"""Which folders are classes, which are splits and which only wrap others, from paths alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from coreness.sources.common_names import (
    is_general,
    says_extra,
    says_masks,
    says_unlabelled,
    split_and_rest,
    split_of,
    suggests_a_set,
    words,
)
from coreness.sources.listing import counted, some

_MOST = 10
"""A folder with this many times the images of those beside it holds the set."""
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(eq=False)
class Folder:
    """One that has an image in it or below it."""

    path: str
    """From the source, with a slash at its end. The source's own is empty."""
    name: str
    files: list[str] = field(default_factory=list)
    inner: dict[str, Folder] = field(default_factory=dict)

    @classmethod
    def tree(cls, images: list[str]) -> Folder:
        folders = {"": cls("", "")}

        def at(path: str) -> Folder:
            if path not in folders:
                above, slash, name = path[:-1].rpartition("/")
                folders[path] = at(above + slash).inner[name] = cls(path, name)
            return folders[path]

        for image in sorted(images):
            at(image[: image.rfind("/") + 1]).files.append(image)
        return folders[""]

    def walk(self) -> Iterator[Folder]:
        yield self
        for folder in self.inner.values():
            yield from folder.walk()

    @property
    def images(self) -> list[str]:
        """In the order of torchvision's ImageFolder."""
        folders = sorted(self.walk(), key=lambda folder: folder.path[:-1])
        return [image for folder in folders for image in folder.files]

    @property
    def size(self) -> int:
        return sum(len(folder.files) for folder in self.walk())

    @property
    def unwrapped(self) -> Folder:
        """The first folder from here down that holds more than one folder, or mostly images."""
        if len(self.inner) == 1 and (only := next(iter(self.inner.values()))).size > len(
            self.files
        ):
            return only.unwrapped
        return self

    @property
    def divisions(self) -> set[str]:
        """The names of the folders that most of its images are sorted into, if they are."""
        folder = self.unwrapped
        return set(folder.inner) if 2 * len(folder.files) < folder.size else set()


class Part(NamedTuple):
    """Images that are read alike."""

    images: list[str]
    split: str
    label: str | None
    depth: int = 0
    """How many folders lie above the class folder."""
    group: str | None = None


@dataclass
class Layout:
    source: Path
    finds_classes: bool = True
    """If not, the labels come from elsewhere, and it doesn't matter which folders are classes."""
    parts: list[Part] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[Folder]] = field(default_factory=dict)
    """By cause."""

    def infer(self, root: Folder) -> None:
        for folder in root.walk():
            self._drop_masks(folder)
        self._read(root, None, set())

    def follow(self, root: Folder, template: str) -> None:
        """Read the folders as the user's `--layout` says."""
        levels = template.strip("/").split("/")
        if not all(levels) or max(levels.count(word) for word in ("class", "split", "group")) > 1:
            raise ValueError(
                f"--layout {template} must say what each level of folders is, with slashes between "
                "them: class, split or group (each once at most), * for any folder, or a name"
            )
        self._follow(root, levels, Part([], "train", None))
        if not self.parts:
            raise ValueError(f"no image of {self.source} lies in folders that match {template}")

    def _follow(self, folder: Folder, levels: list[str], part: Part) -> None:
        if not levels:
            self.parts.append(part._replace(images=folder.images))
            return
        if folder.files:
            self.parts.append(part._replace(images=folder.files))
        for name, inner in sorted(folder.inner.items()):
            if levels[0] == "class":
                own = part._replace(label=name, depth=folder.path.count("/"))
            elif levels[0] == "group":
                own = part._replace(group=name)
            elif levels[0] == "split" and (split := split_and_rest(name)[0]):
                own = part._replace(split=split)
            elif levels[0] in ("*", name):
                own = part
            else:
                self._leave([inner], "not matched by --layout")
                continue
            self._follow(inner, levels[1:], own)

    def _drop_masks(self, folder: Folder) -> None:
        """Only beside their images, since "mask" and "no_mask" are classes."""
        masks = [own for own in folder.inner.values() if says_masks(own.name)]
        others = [own for own in folder.inner.values() if own not in masks]
        images = [own for own in others if is_general(own.name) or split_of(own.name)]
        if masks and images and (images == others or not _stems(images).isdisjoint(_stems(masks))):
            self._leave(masks, "masks or annotations")
            folder.inner = {own.name: own for own in others}

    def _read(self, folder: Folder, split: str | None, classes: set[str]) -> None:
        """`split` is None until a folder has named one. `classes` are the training split's."""
        inner = [folder.inner[name] for name in sorted(folder.inner)]
        if folder.files:
            self.parts.append(Part(folder.files, split or "train", None))
        inner = self._without_copies(folder, inner)
        if not inner:
            return
        if not classes.isdisjoint(own.name for own in inner):
            self._read_classes(folder, inner, split)
        elif splits := self._splits(folder, inner, split):
            self._read_splits(folder, inner, splits, split)
        elif wrapper := self._wrapper(folder, inner, bool(classes)):
            self._set_aside([own for own in inner if own is not wrapper])
            self._read(wrapper, split, classes)
        else:
            self._read_classes(folder, inner, split)

    def _without_copies(self, folder: Folder, inner: list[Folder]) -> list[Folder]:
        """Many downloads hold the whole set again, in a folder beside its classes or splits."""
        names, copies = folder.inner.keys(), []
        first = {own.name.lower(): own for own in reversed(inner)}
        for own in inner:
            if len(divisions := own.divisions) < 2 or split_and_rest(own.name)[0]:
                continue
            twins = {first[own.name.lower()], first.get(own.unwrapped.name.lower(), own)} - {own}
            repeats = len(divisions) == len(names) - 1 and divisions == names - {own.name}
            if repeats or any(twin.divisions == divisions for twin in twins):
                copies.append(own)
        self._leave(copies, "it repeats the folders beside it")
        return [own for own in inner if own not in copies]

    def _splits(self, folder: Folder, inner: list[Folder], within: str | None) -> dict[Folder, str]:
        """The folders that are splits. If none is for training, the other folders are classes."""
        named = {own: split for own in inner if (split := split_and_rest(own.name)[0])}
        training = [own for own in named if named[own] == "train"]
        held = [own for own in named if named[own] != "train"]
        exact = [own for own in training if split_of(own.name)]
        for train in exact or training:
            partners = [own for own in held if _are_partners(train, own)]
            others = [own for own in inner if own not in named]
            if partners or (exact and train.divisions and len(inner) > 1):
                sure = bool(partners and train.divisions) or all(
                    is_general(own.name) or says_extra(own.name) or _share_classes(train, own)
                    for own in others or ([] if partners else held)
                )
                if sure:
                    return {own: named[own] for own in (*(exact or [train]), *partners)}
                if within is None:
                    raise self._unclear(folder, train, others or held, "a split", "split/class")
        if len(inner) == 1:
            return dict.fromkeys(exact, "train")
        if any(_holds_split_classes(own) for own in inner if own not in held):
            return {}
        beside = {own.name for own in inner if own not in held}
        found = {own: named[own] for own in held if not beside.isdisjoint(_names_below(own))}
        for own in held:
            # "valid" and "invalid" are classes.
            if split_of(own.name) and own not in found and within is None and beside:
                if all(is_general(name) or says_extra(name) for name in beside):
                    found[own] = named[own]
                elif own.name.lower() != "valid":
                    raise self._unclear(
                        folder, own, [o for o in inner if o is not own], "a split", None
                    )
        return found

    def _wrapper(self, folder: Folder, inner: list[Folder], held_out: bool) -> Folder | None:
        """The one folder that holds the set, if the folders are not classes."""
        if len(inner) == 1:
            # In a chain of single folders, the last that has a name of its own is the one class.
            own, *below = (is_general(f.name) or split_of(f.name) for f in inner[0].walk())
            wraps = own or not all(below) or len(inner[0].inner) > 1
            return inner[0] if wraps or held_out or says_unlabelled(inner[0].name) else None
        divided = [own for own in inner if len(own.divisions) > 1]
        if len(divided) > 1:
            divided = [own for own in divided if not says_extra(own.name)]
        if len(divided) != 1:
            return None
        (candidate,) = divided
        others = [own for own in inner if own is not candidate]
        if all(says_unlabelled(own.name) for own in others):
            return candidate
        if _holds_split_classes(candidate):
            return candidate
        signs = [
            all(says_extra(own.name) or is_general(own.name) for own in others),
            [own for own in inner if suggests_a_set(own.name)] == [candidate],
        ]
        if all(signs) or (any(signs) and candidate.size >= _MOST * sum(own.size for own in others)):
            return candidate
        if any(signs) and self.finds_classes:
            raise self._unclear(
                folder, candidate, others, "the whole set", f"{candidate.name}/class"
            )
        return None

    def _unclear(
        self, folder: Folder, own: Folder, others: list[Folder], what: str, levels: str | None
    ) -> ValueError:
        remedy = "move the classes into a folder called train"
        return ValueError(
            f"{self.source / own.path} may be {what}, or a class like "
            f"{some([other.name for other in others], 3)}. If it is a class, pass "
            f"--layout '{folder.path}class'. If not, "
            + (f"pass --layout '{folder.path}{levels}'" if levels else remedy)
        )

    def _read_splits(
        self, folder: Folder, inner: list[Folder], splits: dict[Folder, str], within: str | None
    ) -> None:
        start, others = len(self.parts), [own for own in inner if own not in splits]
        if training := [own for own in splits if splits[own] == "train"]:
            self._set_aside(others)
            for own in training:
                self._read(own, within or "train", set())
        else:
            rest = Folder(folder.path, folder.name, [], {own.name: own for own in others})
            self._read(rest, within or "train", set())
        classes = {part.label for part in self.parts[start:] if part.label is not None}
        for own, split in splits.items():
            if split != "train":
                self._read(own, split, classes)
        shown = [f"{own.path} is {split}" for own, split in splits.items()]
        self.notes.append(f"Splits by folder: {some(shown)}.")

    def _read_classes(self, folder: Folder, inner: list[Folder], split: str | None) -> None:
        depth = folder.path.count("/")
        divided = [own for own in inner if _holds_only_splits(own)]
        if split is None:
            self._check_levels(folder, inner, divided)
        for own in inner:
            if says_unlabelled(own.name) and not own.divisions and len(inner) > 1:
                self.parts.append(Part(own.images, split or "train", None))
            elif own in divided and split in (None, "train"):
                self.parts.append(Part(own.files, "train", own.name, depth))
                for name, part in sorted(own.inner.items()):
                    self.parts.append(Part(part.images, split_of(name) or "", own.name, depth))
            else:
                self.parts.append(Part(own.images, split or "train", own.name, depth))
        if divided and split in (None, "train"):
            self.notes.append(f"Each class's own folders are its splits, as in {divided[0].path}.")
        elif depth and split is None:
            self.notes.append(f"The classes are the folders in {folder.path}.")

    def _check_levels(self, folder: Folder, inner: list[Folder], divided: list[Folder]) -> None:
        """Stop if the folders one level down are as likely to be the classes."""
        if len(inner) < 2 or not self.finds_classes:
            return
        if len(divided) == len(inner):
            below = [set().union(*(own.divisions for own in o.inner.values())) for o in inner]
            first, second = "class/split", "*/split/class"
        else:
            below = [set() if own.files else own.divisions for own in inner]
            wrappers = inner[0].unwrapped.path.count("/") - folder.path.count("/")
            first, second = "class", "*/" * wrappers + "class"
        shared = sorted(set.intersection(*below))
        numbered = len({words(name) for name in shared}) == 1  # as clip1 and clip2, or dates
        batches = numbered and all(words(name) or _YEAR.match(name) for name in shared)
        if len(shared) > 1 and 2 * len(shared) > len(set.union(*below)) and not batches:
            raise ValueError(
                f"the classes of {self.source} may be {some([own.name for own in inner], 3)}, or "
                f"the folders that each of those holds: {some(shared, 3)}. For the first, pass "
                f"--layout '{folder.path}{first}'. For the second, pass --layout "
                f"'{folder.path}{second}', with group in place of * if each is one patient or video"
            )

    def _set_aside(self, folders: list[Folder]) -> None:
        """Beside the set itself, a folder that isn't sorted into others holds unlabelled images."""
        for own in folders:
            if own.divisions or (says_extra(own.name) and not says_unlabelled(own.name)):
                self._leave([own], "neither a split nor a class")
            else:
                self.parts.append(Part(own.images, "train", None))

    def _leave(self, folders: list[Folder], cause: str) -> None:
        if folders:
            self.left_out.setdefault(cause, []).extend(folders)

    @property
    def sentences(self) -> list[str]:
        return self.notes + [
            f"Left out: {counted(sum(own.size for own in folders), 'image')} in "
            f"{some([own.path for own in folders], 3)} ({cause})."
            for cause, folders in self.left_out.items()
        ]


def _stems(folders: list[Folder]) -> set[str]:
    return {PurePosixPath(image).stem for folder in folders for image in folder.images}


def _are_partners(train: Folder, other: Folder) -> bool:
    """Whether a folder that mentions a held-out split goes with the training folder."""
    alike = split_and_rest(train.name)[1] == split_and_rest(other.name)[1]
    exact = split_of(other.name) and train.divisions
    return bool(alike or exact or _share_classes(train, other))


def _share_classes(train: Folder, other: Folder) -> bool:
    return not train.divisions.isdisjoint(_names_below(other) | {other.name})


def _names_below(folder: Folder) -> set[str]:
    return set(folder.inner) | folder.divisions


def _holds_split_classes(folder: Folder) -> bool:
    inner = folder.unwrapped.inner.values()
    return any(split_of(own.name) == "train" and own.divisions for own in inner)


def _holds_only_splits(folder: Folder) -> bool:
    return bool(folder.inner) and all(map(split_of, folder.inner))
