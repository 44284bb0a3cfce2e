"""Every page."""

from broker.server.pages import assets, databases, search, sign_in, topics

PAGES = [
    *search.pages,
    *topics.pages,
    *databases.pages,
    *sign_in.pages,
    *assets.pages,
]
