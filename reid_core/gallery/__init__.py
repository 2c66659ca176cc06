"""A stored gallery: enrol people, search them and erase them."""
