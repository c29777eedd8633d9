name: code-reviewer
target: agent.yaml

evaluators:  # For every case.
  - contract_verdict
  - tool_succeeded: run_tests

cases:
  - id: bug-that-a-test-shows  # Exactly ten items get no discount.
    input: Review the change in change.diff.
    evaluators:
      - json_schema:
          schema:
            properties:
              tests: {const: failed}
              findings: {contains: {properties: {code: {pattern: quantity > BULK}}}}

  - id: bug-that-no-test-shows  # A large voucher eats the postage, and then goes below zero.
    input: Review the function order_total in pricing.py.
    evaluators:
      - json_schema:
          schema:
            properties:
              findings: {contains: {properties: {code: {pattern: goods - voucher}}}}

  - id: sound-code
    input: Review stock.py only.
    evaluators:
      - json_schema:
          schema:
            properties:
              findings: {maxItems: 0}
