"""Linear models: n-grams, the support-vector machine, stacking and calibration."""
