"""Methods that estimate when a text was written."""

METHODS = ("drift", "guide", "cart", "linear", "elastic_net", "forest", "study")
