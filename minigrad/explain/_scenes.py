"""Folding a graph by module, and laying it out. A scene is the inside of one module, with its submodules as boxes."""

import collections
import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minigrad.explain._record import Record

MOST_BOXES = 400
MOST_USES = 4  # past this, a given tensor is drawn again beside each use: a loop's weight would tangle the graph
CARD, PILL = (180, 58), (72, 26)  # width and height, in pixels: of most boxes, and of a constant number


class Box(NamedTuple):
    kind: str  # "value" for one that comes from outside, "call" or "group"
    number: int
    beside: int | None = None  # for a value that is drawn many times: the call that uses this one


@dataclass
class Scene:
    calls: list[int] = field(default_factory=list)  # all that run inside, however deep
    boxes: dict[Box, int] = field(default_factory=dict)  # each with its position in the order
    links: list[tuple[int, int, int, int | None]] = field(default_factory=list)  # from, to, value, place in a call


def scenes_of(record: Record) -> dict[int, Scene]:
    """By group. If the whole pass calls just one module, that one is shown open."""
    outermost = [number for number, group in enumerate(record.groups) if group.parent == 0]
    opened = outermost[0] if len(outermost) == 1 else None
    homes: dict[int, dict[int, Box]] = {0: {}}  # by group: the box in which each call is seen from there
    for number, call in enumerate(record.calls):
        box, group = Box("call", number), call.group
        while group:
            if group != opened:
                homes.setdefault(group, {})[number], box = box, Box("group", group)
            group = record.groups[group].parent or 0
        homes[0][number] = box
    return {group: _scene(record, home) for group, home in homes.items()}


def _scene(record: Record, home: dict[int, Box]) -> Scene:
    scene = Scene(list(home))
    links = []
    uses = collections.Counter(
        x for number, box in home.items() if box.kind == "call" for x in record.calls[number].inputs
    )
    for number, box in home.items():
        is_folded = box.kind == "group"
        for place, given in enumerate(record.calls[number].inputs):
            value = record.values[given]
            if value.maker is not None and value.maker in home:
                source = home[value.maker]
            else:
                source = Box("value", given, number if uses[given] > MOST_USES and not is_folded else None)
            if source != box and not (is_folded and value.kind in ("parameter", "constant")):
                scene.boxes.setdefault(source, len(scene.boxes))
                links.append((source, box, given, None if is_folded else place))
        scene.boxes.setdefault(box, len(scene.boxes))
    scene.links = [(scene.boxes[start], scene.boxes[end], x, place) for start, end, x, place in dict.fromkeys(links)]
    return scene


def layout_of(record: Record, scene: Scene) -> dict[str, Any]:
    if len(scene.boxes) > MOST_BOXES:
        raise ValueError(
            f"The graph has {len(scene.boxes):,} boxes side by side, and more than {MOST_BOXES} cannot be drawn "
            "legibly. Put repeated parts into an nn.Module, which folds into one box, or trace a shorter loop. "
            "print(trace) still lists every step."
        )
    values = [record.values[box.number] if box.kind == "value" else None for box in scene.boxes]
    sizes = tuple(PILL if x and x.kind == "constant" and x.name == str(x.data) else CARD for x in values)
    return _lay_out(sizes, tuple(link[:2] for link in scene.links))


@functools.lru_cache(256)  # the layers of a model are mostly alike
def _lay_out(sizes: tuple[tuple[int, int], ...], links: tuple[tuple[int, int], ...]) -> dict[str, Any]:
    """Ask Graphviz for each box's centre and each link's curve. It sees only numbers, and its y points up."""
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.3, ranksep=0.55, nslimit=4, mclimit=0.5)
    for number, (width, height) in enumerate(sizes):
        graph.add_node(number, shape="box", fixedsize=True, label="", width=width / 72, height=height / 72)
    computed = {end for _, end in links}  # a heavy link is kept straight, so a chain of ops forms a spine
    for number, (start, end) in enumerate(links):
        graph.add_edge(start, end, key=number, dir="none", weight=3 if start in computed else 1)
    graph.layout("dot")
    _, _, right, top = map(float, graph.graph_attr["bb"].split(","))

    def points(part: Any) -> list[list[int]]:
        pairs = (pair.split(",") for pair in part.attr["pos"].split())
        return [[round(float(x)), round(top - float(y))] for x, y in pairs]

    return {
        "size": [round(right), round(top)],
        "boxes": [[*points(graph.get_node(number))[0], *size] for number, size in enumerate(sizes)],
        "links": [points(graph.get_edge(start, end, key=number)) for number, (start, end) in enumerate(links)],
    }
