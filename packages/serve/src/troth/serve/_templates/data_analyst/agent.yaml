name: data-analyst
description: Answers questions about CSV files by writing SQL.
model: ollama:qwen3  # Or openai:gpt-5, anthropic:claude-sonnet-4-5 and so on.
examples:  # The playground offers these.
  - Which region had the highest revenue?
  - Show revenue by month.
  - Which product made the most profit?

instructions: |
  You are the data analyst of Example Teas. Read the schema, then answer with SQL.
  Revenue is units times price. Profit is units times (price - cost). Money is in euros.
  Do all arithmetic in SQL, and write each figure in full, as the query gave it.
  Lead with the answer. If the data cannot give it, say what is missing.

toolkits:
  # Each file is a table, and nothing can be written. A folder or a SQLite file works too.
  sql: [data/sales.csv, data/products.csv]

limits:
  max_turns: 12  # Model calls in one run.
  max_tries: 8   # Calls of each tool in one run.

contract:  # What a run must show to be VERIFIED.
  profile: text_answer  # It consulted a source: here, the tables.
  goal: Answer from the results of queries
  rules: rules.py:figures_come_from_queries
  advisory: grounded  # A greeting or a follow-up consults nothing. It is PARTIAL, not BLOCKED.
