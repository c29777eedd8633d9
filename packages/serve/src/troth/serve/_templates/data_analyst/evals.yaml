name: data-analyst
target: agent.yaml

evaluators:  # For every case.
  - contract_verdict
  - tool_succeeded: sql_query

cases:
  - id: units
    input: How many units did we sell in all?
    evaluators:
      - regex: 1,?402\b

  - id: best-region
    input: Which region had the highest revenue, and how much was it?
    evaluators:
      - contains: East
      - regex: 3,?846\b

  - id: one-month
    input: What was the revenue in March 2025, to the cent?
    evaluators:
      - regex: 2,?045\.75

  - id: most-profit  # It is not the product with the most revenue.
    input: Which product made the most profit, and how much, to the cent?
    evaluators:
      - contains: Paper Lantern
      - regex: 1,?224\.75
