"""A bundled stream of fictional articles. Every outlet, place and event in it is invented."""
