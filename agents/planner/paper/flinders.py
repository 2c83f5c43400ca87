"""What the paper reports of Flinders Medical Centre, January 2009 to June 2013.

The figures are from Clissold, "Markov Decision Processes and the Modelling of Patient Flows".
Weekdays start with Monday.
"""

import numpy as np

from twin.forecast.averages import Floats


def _matrices(text: str) -> Floats:
    return np.array(text.split(), float).reshape(7, 4, 4)


# Appendices A and B. A line is a weekday's matrix, row after row.
DAILY = _matrices("""
.8293 .1707 .0000 .0000  .1525 .7966 .0508 .0000  .0000 .4694 .4286 .1020  .0000 .0385 .6538 .3077
.8654 .1346 .0000 .0000  .2160 .7280 .0560 .0000  .0000 .5000 .4318 .0682  .0000 .3077 .3077 .3846
.8333 .1667 .0000 .0000  .2033 .6992 .0976 .0000  .0000 .4333 .5000 .0667  .0000 .0000 .5000 .5000
.8941 .1059 .0000 .0000  .5135 .4775 .0090 .0000  .0000 .7742 .1935 .0323  .0000 .1429 .5714 .2857
.6015 .3985 .0000 .0000  .0690 .6322 .2759 .0230  .0000 .0000 .5455 .4545  .0000 .0000 .0000 1
.3488 .6395 .0116 .0000  .0000 .5648 .3704 .0648  .0000 .0333 .3667 .6000  .0000 .0000 .0000 1
.7333 .2333 .0333 .0000  .1538 .7265 .1111 .0085  .0192 .4808 .4038 .0962  .0000 .0286 .4000 .5714
""")
WEEKLY = _matrices("""
.2101 .5405 .1794 .0700  .1837 .5182 .2012 .0969  .1539 .4804 .2281 .1377  .1282 .4427 .2521 .1770
.2625 .5557 .1443 .0375  .2284 .5418 .1784 .0513  .1837 .5108 .2317 .0738  .1459 .4709 .2858 .0974
.3531 .5223 .1017 .0229  .3089 .5319 .1261 .0331  .2420 .5389 .1678 .0513  .1520 .5353 .2322 .0806
.4075 .4660 .1096 .0169  .3652 .4788 .1313 .0248  .2805 .4977 .1787 .0431  .1903 .5026 .2385 .0685
.6120 .3477 .0327 .0076  .5326 .3974 .0549 .0150  .4210 .4589 .0920 .0280  .3908 .4745 .1028 .0319
.4100 .4624 .1034 .0241  .3651 .4655 .1293 .0401  .2992 .4597 .1683 .0728  .2678 .4557 .1870 .0895
.1558 .5453 .2041 .0949  .1365 .5176 .2191 .1268  .1194 .4866 .2288 .1652  .0934 .4349 .2405 .2313
""")

# Section 2.6.
VALIDATION = (0.1552, 0.0588, 0.0347, 2.3991, 0.1142, 0.1656, 0.0581)

# Section 4.2: the patients to remove in the high and in the very high band.
REMOVALS = ((12, 8, 8, 8, 8, 8, 8), (16, 12, 12, 16, 12, 12, 12))

# Section 5 gives the very high band under the policy in words only: lower by about two thirds on
# Monday and one third on Sunday, and at most one in a hundred on the other days.
VERY_HIGH_LEFT = {0: 1 / 3, 6: 2 / 3}
VERY_HIGH_AT_MOST = 0.01
