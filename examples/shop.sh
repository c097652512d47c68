#!/bin/sh
# Makes the files of docs/tutorial.md in the current folder: a database, and a day's queries of it.
set -eu

rm -f shop.db
sqlite3 shop.db <<'END'
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, total INTEGER);
INSERT INTO orders SELECT value, value * 7919 % 50000, value % 500 FROM generate_series(1, 300000);
END

for i in $(seq 2000); do
    echo "SELECT total FROM orders WHERE id = $((i * 149));"
    if [ $((i % 50)) = 0 ]; then echo "SELECT sum(total) FROM orders WHERE customer = $i;"; fi
done > day.sql
