"""FHIR R4: Encounters and Appointments, alone, in Bundles and as bulk NDJSON."""
