"""The page in a browser. As a package, its tests share one, which is closed after them."""
