"""wardtwin: a live digital twin of a hospital's clinic and wards."""
