#!/bin/sh
# Makes two logs whose clocks a wrong date has moved. `wardtwin` must be release 0.1.0.
set -e
work=$(mktemp -d)
printf 'id,admitted,discharged\n1,2024-01-01,\n2,2024-01-02,2024-01-04\n' > "$work/stays.csv"
printf 'id,admitted,discharged\n3,2024-01-04,2024-01-04\n4,2024-04-04,\n' > "$work/typo.csv"
printf '[agents]\nplanner = "off"\n' > "$work/site.toml"
wardtwin import stays "$work/stays.csv" --since 2024-01-01 --as-of 2024-01-04 \
    --site "$work/site.toml" --data "$work/data"
wardtwin import stays "$work/typo.csv" --data "$work/data"
gzip -9n < "$work/data/log.sqlite" > typo.sqlite.gz
wardtwin import undo --data "$work/data"
gzip -9n < "$work/data/log.sqlite" > undone.sqlite.gz
rm -r "$work"
