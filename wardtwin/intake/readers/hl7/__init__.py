"""HL7 v2: ADT and SIU messages, from files and over MLLP."""
