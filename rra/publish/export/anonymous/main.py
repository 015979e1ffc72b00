"""Learn who the authors are, make the artifact again without them, and search what was made."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rra.artifact.documents import MANIFEST, documents
from rra.auditor.stored_build import StoredBuild
from rra.base.errors import RraError
from rra.base.files import decode, json_bytes, sha256_bytes, write_file
from rra.base.units import counted, listed
from rra.publish.export.anonymous import binaries
from rra.publish.export.anonymous.files import Files, Place, Uses, as_text
from rra.publish.export.anonymous.finder import Finder, Hit, Sureness
from rra.publish.export.anonymous.gathering import foreign_parts, gather, history_of
from rra.publish.export.anonymous.identity import CODE_HOSTS, URL
from rra.publish.export.anonymous.manifest import anonymous_manifest
from rra.publish.export.anonymous.readers import holders
from rra.publish.export.anonymous.texts import Use, genre_of
from rra.publish.export.anonymous.tree import AnonymousTree, is_tool
from rra.publish.export.credits import Author, Credits, Stated
from rra.publish.export.output import Entry, ExportOutput, File, Link
from rra.publish.export.save import write_tree
from rra.publish.export.source import ExportSource

_MOST_NAMED = 20
_WAYS_ON = (
    "A run or set-up needs these as they are. Change them in CODE or the plan (copy a package of "
    "your own into the code; give data an anonymous address), and build again. For what does not "
    "identify you, give --keep with the file's path or with the text."
)


class Anonymiser:
    def __init__(self, stored: StoredBuild, authors: Sequence[Author], keep: Sequence[str]) -> None:
        self._stored, manifest, foreign = stored, stored.manifest, foreign_parts(stored)
        self._identity = gather(stored, authors, foreign)
        folders = {name for path in manifest.code for name in path.split("/")[:-1]}
        self._files = Files(Finder(self._identity, folders, keep), keep)
        runs = [run for run in stored.runs.values() if run.kind != "diagnostic"]
        self._uses = Uses(
            read={path for run in runs for path in run.shipped_reads},
            is_complete=bool(runs) and all(run.is_fully_traced for run in runs),
            foreign=foreign,
            is_online=any(each.network for each in manifest.plan.experiment),
        )
        self.notes = [f"As you asked, {text!r} stays." for text in keep]

    @property
    def places(self) -> tuple[Place, ...]:
        return tuple(dict.fromkeys(self._files.places))

    def anonymous(self, subject: ExportSource, scratch: Path, *, copies: bool) -> ExportSource:
        """A format that `copies` the artifact gets one in `scratch`. Others use the manifest."""
        self._refuse_name(subject.destination)
        old_pages = {name for name in documents(subject.manifest) if _is_page(name)}
        rest = {p: e for p, e in subject.tree.items() if p != MANIFEST and p not in old_pages}
        tree = AnonymousTree(self._files, self._uses, rest)
        if not copies:
            self._files.places.clear()
        self._refuse(place for place in self.places if place.action == "refused")
        manifest = anonymous_manifest(subject.manifest, self._files, tree)
        self._say_who(tree.entries if copies else {})
        listing = manifest.model_copy(update={"files": subject.manifest.files})
        subject = replace(subject, manifest=listing, credits=_nobody(subject.credits))
        if not copies:
            return subject
        pages = {name: page for name, page in documents(listing).items() if _is_page(name)}
        hashes = manifest.files | {name: sha256_bytes(page) for name, page in pages.items()}
        manifest = manifest.model_copy(update={"files": dict(sorted(hashes.items()))})
        pages[MANIFEST] = json_bytes(manifest)
        root = scratch / "artifact"
        write_tree(root, tree.entries | {name: File(page) for name, page in pages.items()})
        self._refuse_invalid(root)
        original = subject.kept

        def kept(path: str, sha256: str) -> Path | None:
            found = original(path, sha256)
            new = found and self._files.content(path, File(found), Use())
            if not new or isinstance(new.content, Path):
                return found if new else None
            write_file(scratch / path, new.content)
            return scratch / path

        licences = tuple(name for name in subject.licence_files if name in tree.entries)
        return replace(subject, root=root, manifest=manifest, kept=kept, licence_files=licences)

    def check(self, made: ExportOutput, name: str) -> None:
        """The last search, of all that is about to be written and of every name in it."""
        tree: dict[str, Entry] = {path.name: File(page) for path, page in made.beside.items()}
        content = made.content or {}
        tree |= {name: File(content)} if isinstance(content, bytes) else content
        self._refuse(
            Place(action="refused", path=path, kind=hit.kind, text=hit.text)
            for path, entry in tree.items()
            if not self._files.is_kept(path)
            for hit in self._hits(path, entry)
            if hit.sureness == Sureness.SURE and not (is_tool(path) and hit.kind == "user")
        )

    def _hits(self, path: str, entry: Entry) -> list[Hit]:
        finder = self._files.finder
        hits = finder.find(f"{path} {entry.target}" if isinstance(entry, Link) else path)
        if not isinstance(entry, File):
            return hits
        if read := as_text(entry):
            return hits + finder.find(read[0])
        with entry.open() as stream:
            return hits + binaries.search(finder, stream).hits

    def _refuse(self, places: Iterable[Place]) -> None:
        if not (said := [str(place) for place in dict.fromkeys(places)]):
            return
        more = [f"and {len(said) - _MOST_NAMED} more"] if said[_MOST_NAMED:] else []
        first = (
            f"Nothing was written: {counted(len(said), 'place')} would tell who the authors are."
        )
        unknown = " No record here lists all files that the runs read, so any may be needed."
        raise RraError(
            "\n".join([first, *said[:_MOST_NAMED], *more]),
            hint=_WAYS_ON + ("" if self._uses.is_complete else unknown),
        )

    def _refuse_name(self, target: Path) -> None:
        for hit in self._files.finder.find(target.name):
            if hit.sureness > Sureness.FAINT:
                raise RraError(
                    f"The name {target.name} has {hit.text!r} in it, and reviewers would see it.",
                    hint=f"Give -o another name, such as artifact{target.suffix}.",
                )

    def _refuse_invalid(self, root: Path) -> None:
        if faults := [f for f in StoredBuild(root).faults if f.severity == "error"]:
            said = [f"{fault.place}: {fault.message}" for fault in faults[:5]]
            first = "Nothing was written: without the names, the artifact would not be valid."
            raise RraError("\n".join([first, *said]), hint=_WAYS_ON)

    def _say_who(self, entries: dict[str, Entry]) -> None:
        """What was searched for, and what only the user can judge."""
        identity, stored = self._identity, self._stored
        who = (
            *identity.people.items(),
            *identity.organisations.items(),
            *identity.accounts.items(),
        )
        named = [f"{name} ({source})" for name, source in who]
        links, others = set(), set()
        for path, entry in entries.items():
            use = self._uses.of(path.removeprefix("src/"))
            is_own = path.startswith("src/") and not use.is_foreign
            if is_own and isinstance(entry, File) and genre_of(path, use) != "data":
                with entry.open() as stream:
                    text = decode(stream.read(2**16))
                others |= {name for name in holders(text) if "anonymous" not in name.lower()}
                links |= set(_telling_links(text) if "readme" in path.lower() else ())
        words = sorted(self._files.finder.words_of_code)
        notes = {
            f"Searched for {listed(named, 40)}. Give --author for anyone else.": named,
            "Nothing here states who the authors are. Give --author for each.": not identity.people,
            "The git history is not known here. Build again, and export the build's folder.": (
                stored.manifest.source.commit and not history_of(stored)
            ),
            f"The code uses these words too, so alone they stay: {listed(words)}.": words,
            f"These copyright holders count as third parties: {listed(sorted(others))}.": others,
            f"Check that these links do not lead to you: {listed(sorted(links), 20)}.": links,
        }
        self.notes += [note for note, holds in notes.items() if holds]


def _telling_links(text: str) -> list[str]:
    urls = (url.rstrip(".,") for url in re.findall(URL, text))
    return [url for url in urls if re.search(rf"{CODE_HOSTS}|arxiv|doi|zenodo|openreview|/~", url)]


def _is_page(name: str) -> bool:
    """Scripts stay as the build wrote them, like the tools that they use."""
    return not name.endswith((".sh", ".py"))


def _nobody(credits: Credits) -> Credits:
    own = Stated(authors=(Author("Anonymous"),))
    return replace(credits, own=own, code=Stated(), paper=Stated(), notes=())
