"""The parts of the page that show the user's own pictures. Their numbers are fixed, and so is the page's size."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any

from framewake.audit.findings import Audit
from framewake.datasets import UNLABELLED, Item, Manifest
from framewake.methods.colours import nth_colour
from framewake.report import charts
from framewake.report.table_runs import TableRun, grouped
from framewake.tasks.answers import HeatMap

# A dataset, an item's id, the longest side in pixels and perhaps a heat map → a JPEG, or None where media are absent.
Thumbnail = Callable[[str, str, int, HeatMap | None], bytes | None]

_CARD_SIDE, _HEAT_SIDE, _DOT_SIDE = 176, 288, 84
_CARDS, _PAIRS, _LEGEND = 12, 8, 12
_GROUPS, _OF_A_GROUP = 4, 5
_CONFUSIONS, _OF_EACH_END = 6, 2
_FAR = 1.3  # times the usual distance from one's neighbours


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


@dataclass(frozen=True)
class Card:
    id: str
    picture: str | None
    title: str
    text: str = ""
    detail: str = ""
    timeline: tuple[str, list[tuple[float, float]]] | None = None


@dataclass(frozen=True)
class Gallery:
    """Of one dataset."""

    dataset: str
    thumbnail: Thumbnail

    def mistakes(self, entry: TableRun) -> list[Card]:
        cards = []
        for each in entry.results.mistakes():
            timeline = charts.timeline(*each.timeline) if each.timeline else None
            cards.append(Card(each.id, self._picture(each.id), each.label, each.answer, each.detail, timeline))
        return cards

    def heat_maps(self, entry: TableRun) -> list[Card]:
        found = entry.results.heat_maps()
        cards = (Card(id, self._picture(id, _HEAT_SIDE, seen), label, text) for id, label, text, seen in found)
        return [card for card in cards if card.picture]

    def confusions(self, entry: TableRun) -> list[tuple[list[tuple[str, str, int]], list[Card]]]:
        """The most confused pairs of classes: each direction's label, answer and count, and a few of the files."""
        by_pair, found = grouped(sorted(entry.results.confusions()), lambda mistake: frozenset(mistake[1:])), []
        for mistakes in sorted(by_pair.values(), key=len, reverse=True)[:_CONFUSIONS]:
            directions = [(*way, count) for way, count in Counter(each[1:] for each in mistakes).most_common()]
            # Paths hold the labels, so the two ends of the sorted list show both directions.
            shown = dict.fromkeys(mistakes[:_OF_EACH_END] + mistakes[-_OF_EACH_END:])
            found.append((directions, [Card(id, self._picture(id), label) for id, label, _ in shown]))
        return found

    def groups(self, manifest: Manifest) -> list[tuple[int, list[Card]]]:
        """The size and some files of a few groups, which are spread from the largest to the smallest."""
        found = grouped((item for item in manifest.items if item.group), lambda item: item.group).values()
        groups = sorted((items for items in found if len(items) > 1), key=len, reverse=True)
        return [
            (len(items), [self._card(item) for item in items[:: ceil(len(items) / _OF_A_GROUP)]])
            for items in groups[:: ceil(len(groups) / _GROUPS) or 1]
        ]

    def findings(self, audit: Audit) -> dict[str, Any]:
        doubts = [each for each in audit.doubts if each.is_doubtful]
        far = [(item, distance) for item, distance in audit.outliers[:_CARDS] if distance > _FAR]
        return {
            "audit": audit,
            "doubtful": len(doubts),
            "doubts": [
                self._card(d.item, f"may be {d.suggested}", f"{d.score:.0%} likely wrong") for d in doubts[:_CARDS]
            ],
            "pairs": [(pair, self._card(pair.item), self._card(pair.other)) for pair in audit.pairs[:_PAIRS]],
            "outliers": [self._card(item, "", f"{distance:.1f} times the usual distance") for item, distance in far],
            "map": self._map(audit),
        }

    def _map(self, audit: Audit) -> dict[str, Any] | None:
        sizes = Counter(item.label or UNLABELLED for item, _, _ in audit.map)
        colours = {label: nth_colour(n) for n, (label, _) in enumerate(sizes.most_common())}
        dots = []
        for item, x, y in audit.map:
            card = Card(item.id, self._picture(item.id, _DOT_SIDE), item.label)
            dots.append((card, 100 * x, 100 * y, colours[item.label or UNLABELLED]))
        return {"dots": dots, "legend": colours if 1 < len(colours) <= _LEGEND else {}} if dots else None

    def _card(self, item: Item, text: str = "", detail: str = "") -> Card:
        split = item.split if item.label else ""
        return Card(item.id, self._picture(item.id), item.label, text, "; ".join(filter(None, [split, detail])))

    def _picture(self, item_id: str, side: int = _CARD_SIDE, seen: HeatMap | None = None) -> str | None:
        jpeg = self.thumbnail(self.dataset, item_id, side, seen)
        return data_address(jpeg, "jpeg") if jpeg else None
