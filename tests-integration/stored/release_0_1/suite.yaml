format: 1
target: program.py:shout
judge: program.py:judge
concurrency: 2
cases:
  - {input: hi, expected: HI}
evaluators: [contains, relevance]
