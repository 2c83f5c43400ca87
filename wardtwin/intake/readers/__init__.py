"""Tables, HL7 v2 and FHIR, read into facts. No cell or field is ever quoted in an error."""
