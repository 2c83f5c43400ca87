"""The entries of Bundles, and whether a search came with all of its pages."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wardtwin.intake.readers.fhir.resources import Reference


class BundleEntry(NamedTuple):
    """A resource and its `fullUrl`, or else the address of one that the entry `deletes`."""

    resource: dict[str, Any]
    address: str = ""
    deletes: str = ""


class Paging:
    """Counts the pages of Encounters, by the links and totals of their Bundles."""

    def __init__(self) -> None:
        self._total = self._pages = 0
        self._encounters: set[str] = set()
        self._own: set[str] = set()
        self._next: set[str] = set()
        self._has_first = self._has_last = False

    def see(self, bundle: dict[str, Any], entries: list[dict[str, Any]]) -> None:
        found = [
            entry.get("resource", {})
            for entry in entries
            if _part(entry, "search").get("mode", "match") == "match"
            and _part(entry, "resource").get("resourceType") == "Encounter"
        ]
        links = {str(link.get("relation")): str(link.get("url")) for link in _list(bundle, "link")}
        total = bundle.get("total") if len(found) == _matches(entries) else None
        if not found or not (links or total):
            return
        self._pages += 1
        self._encounters.update(str(each.get("id", id(each))) for each in found)
        if bundle.get("type") != "history" and isinstance(total, int):
            self._total = max(self._total, total)
        self._own.update(url for name, url in links.items() if name == "self")
        self._next.update(url for name, url in links.items() if name == "next")
        self._has_first |= links.keys().isdisjoint(("previous", "prev"))
        self._has_last |= "next" not in links

    @property
    def lacks_pages(self) -> bool:
        if not self._pages:
            return False
        if len(self._encounters) < self._total or not (self._has_first and self._has_last):
            return True
        # A server may spell a page's own address otherwise than the link to it.
        return not self._total and bool(self._next & self._own) and not self._next <= self._own


def entries_in(document: object, paging: Paging) -> Iterator[BundleEntry]:
    """Each resource or deletion in a JSON document, the oldest of a history first."""
    if isinstance(document, list):
        for each in document:
            yield from entries_in(each, paging)
    elif not isinstance(document, dict):
        yield BundleEntry({})
    elif document.get("resourceType") != "Bundle":
        yield BundleEntry(document)
    else:
        entries = _list(document, "entry")
        paging.see(document, entries)
        for entry in reversed(entries) if document.get("type") == "history" else entries:
            request, resource = _part(entry, "request"), _part(entry, "resource")
            address = str(entry.get("fullUrl", ""))
            if request.get("method") == "DELETE":
                yield BundleEntry({}, deletes=str(request.get("url") or address))
            elif resource.get("resourceType") == "Bundle":
                yield from entries_in(resource, paging)
            else:  # within a transaction, resources know each other by their entries' addresses
                yield BundleEntry({"id": Reference(reference=address).id} | resource, address)


def _matches(entries: list[dict[str, Any]]) -> int:
    """How many entries count towards the total: all that are marked so, or else the Encounters."""
    marked = sum(_part(entry, "search").get("mode") == "match" for entry in entries)
    kinds = (_part(entry, "resource").get("resourceType") for entry in entries)
    return marked or sum(kind == "Encounter" for kind in kinds)


def _part(element: dict[str, Any], name: str) -> dict[str, Any]:
    return part if isinstance(part := element.get(name), dict) else {}


def _list(element: dict[str, Any], name: str) -> list[dict[str, Any]]:
    parts = element.get(name) or []
    return [
        each if isinstance(each, dict) else {}
        for each in (parts if isinstance(parts, list) else [None])
    ]
