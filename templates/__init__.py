"""The jinja2 templates and the style sheet, installed as xlverify.templates."""
