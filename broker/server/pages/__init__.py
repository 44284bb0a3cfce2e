"""The web pages: Jinja2 templates over the service layer, one stylesheet and one script."""
