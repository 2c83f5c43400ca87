"""The live HL7 feed: an MLLP listener that hands facts to the twin."""
