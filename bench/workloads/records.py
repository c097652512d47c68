"""Makes records, and takes them through JSON and a sort. Each object is a call of malloc with PYTHONMALLOC=malloc."""

import json
import sys

for batch in range(int(sys.argv[1])):
    records = [{"id": batch * 1000 + number, "name": f"user {number}", "tags": [str(number % 7), "x" * (number % 20)],
                "score": number / 3} for number in range(1000)]
    sorted(json.loads(json.dumps(records)), key=lambda record: (record["tags"], record["name"].split()))
