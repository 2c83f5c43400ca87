"""The results of Baldwa, Sehgal, Tandon and Ramamohan (2020), as printed."""

# Table 2: percent admitted, their mean wait in days, and admissions a week.
OUTCOMES = {
    "glioma": (30.42, 27.80, 1.80),
    "cranial": (35.97, 41.62, 1.95),
    "spinal": (99.99, 1.27, 1.88),
    "asapc": (66.65, 84.50, 7.86),
    "routine": (51.75, 83.55, 6.22),
}

# Table 3: AUC, precision and recall of each of `paper.classifiers`, in that order.
CLASSIFIERS = {
    "all": ((0.947, 0.95, 0.95), (0.951, 0.95, 0.95), (0.919, 0.92, 0.92), (0.95, 0.95, 0.95)),
    "glioma": ((0.841, 0.85, 0.85), (0.83, 0.86, 0.84), (0.711, 0.70, 0.69), (0.86, 0.86, 0.86)),
    "cranial": ((0.932, 0.94, 0.93), (0.96, 0.96, 0.96), (0.944, 0.96, 0.95), (0.97, 0.98, 0.98)),
    "asapc": ((0.967, 0.97, 0.97), (0.971, 0.97, 0.97), (0.961, 0.96, 0.96), (0.96, 0.96, 0.93)),
    "routine": ((0.95, 0.96, 0.95), (0.952, 0.95, 0.95), (0.941, 0.95, 0.94), (0.94, 0.94, 0.94)),
}

# Table 4: mean absolute and root mean square error in days of each of `paper.regressors`.
REGRESSORS = {
    "all": ((0.73, 4.35), (0.58, 2.85)),
    "glioma": ((0.88, 1.41), (0.93, 1.19)),
    "cranial": ((2.41, 8.75), (0.80, 2.46)),
    "asapc": ((6.44, 23.52), (0.21, 0.79)),
    "routine": ((7.01, 24.66), (0.19, 0.63)),
}
