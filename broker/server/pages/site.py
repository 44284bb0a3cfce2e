"""Every page."""

from broker.server.pages import adding, assets, catalogs, databases, search, sign_in, topics

PAGES = [
    *search.pages,
    *topics.pages,
    *databases.pages,
    *adding.pages,
    *catalogs.pages,
    *sign_in.pages,
    *assets.pages,
]
