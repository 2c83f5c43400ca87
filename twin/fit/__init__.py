"""Fitting a site to its log, and checking the fit on days that it has not seen."""
