"""Work for the Python interpreter. Usage: python3 words.py ROUNDS"""

import collections
import json
import re
import sys

for _ in range(int(sys.argv[1])):
    text = json.dumps([{"n": n, "text": str(n * n)} for n in range(20000)])
    words = collections.Counter(re.findall(r"\w+", text))
    print(sum(len(word.upper()) * count for word, count in sorted(words.items())))
