#!/bin/sh
# How data/ and census.json were made from the invented files in inputs/, with the `wardtwin` of
# commit 24b56f1. They are frozen: no later release may write them again.
set -e
run() { "${WARDTWIN:-wardtwin}" "$@" --data data; }
run import stays inputs/stays.csv --timezone Europe/London --since 2024-03-01 --as-of 2024-04-17
run import transfers inputs/transfers.csv
run import capacity inputs/capacity.csv
run import census inputs/census.csv
run import stays inputs/stays-undone.csv
run import undo
run import stays inputs/stays-later.csv --since 2024-04-18 --as-of 2024-04-19
run import appointments inputs/appointments.csv --as-of 2024-04-19
run import waitlist inputs/waitlist.csv --as-of 2024-04-19
run import hl7 inputs/messages.hl7
run import fhir inputs/encounters.ndjson
run log erase MRN77305
run log prune --before 2024-03-12
run census --json > census.json
