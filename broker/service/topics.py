"""The taxonomy as a directory: which databases hold how much of each category."""

from broker.api.taxonomy import Holder, Topic, TopicDetail, Topics
from broker.errors import InvalidInputError, NotFoundError
from broker.service.view import View
from broker.taxonomy.tree import ROOT


def topics(view: View) -> Topics:
    return Topics(view.snapshot.taxonomy.learned, list(_topics(view).values()))


def topic(view: View, name: str) -> TopicDetail:
    """One category, given its id or its path."""
    position, shown = locate(view, name), _topics(view)
    shares = view.shares.get(position, {})
    largest_first = sorted(shares, key=lambda name: -shares[name] * view.sizes[name])
    return TopicDetail(
        shown[position],
        [shown[child] for child in view.snapshot.taxonomy.children[position] if child in shown],
        [Holder(name, shares[name]) for name in largest_first],
    )


def locate(view: View, name: str) -> int:
    try:
        return view.find_category(name)
    except InvalidInputError as error:
        raise NotFoundError(str(error)) from None


def _topics(view: View) -> dict[int, Topic]:
    categories, shown = view.snapshot.taxonomy.categories, {}
    for position, (category, path) in enumerate(zip(categories, view.paths, strict=True)):
        if path:
            shares = view.shares.get(position, {})
            shown[position] = Topic(
                category.id,
                category.label,
                path,
                None if category.parent == ROOT else categories[category.parent].id,
                category.keywords,
                len(shares),
                round(sum(share * view.sizes[name] for name, share in shares.items())),
            )
    return shown
