"""Each of Emap's ADT sequences through the live twin, in every order and with all sent twice."""

from itertools import permutations
from tempfile import TemporaryDirectory

from tests.support.emap import EMAP, doubled, emap
from wardtwin.home import Home


def main() -> None:
    for name, expected in EMAP.items():
        orders = list(permutations(emap(name)))
        with TemporaryDirectory() as folder:
            right = doubled(Home(folder), orders).count(expected)
        print(f"{name}: {right:,} of {len(orders):,} orders give the right timeline (target: all)")


if __name__ == "__main__":
    main()
