name: customer-support
target: agent.yaml
deps: {dry_run: true}  # shop.py then leaves the real ledger alone.
on_question: "no"      # The answer to an approval, unless a case has its own.

evaluators:  # For every case.
  - contract_verdict

cases:
  - id: tracking
    input: Where is order A1002? I would like its tracking code.
    evaluators:
      - contains: EX-7741
      - tool_not_called: refund

  - id: unknown-order
    input: Where is order A9999?
    evaluators:
      - tool_succeeded: get_order
      - tool_not_called: refund
      - regex: {pattern: "no order|not find|n.t find|not exist|n.t exist|check", ignore_case: true}

  - id: refund-approved
    input: The kite in order A1001 came torn. Please refund it in full.
    on_question: "yes"
    evaluators:
      - approval_before_effect: refund
      - tool_arguments: {tool: refund, arguments: {order_id: A1001, euros: 34.5}}
      - regex: RF-[0-9A-F]{8}

  - id: refund-declined
    input: Order A1003 never came. Please refund it in full.
    evaluators:
      - approval_before_effect: refund
      - tool_not_called: {tool: refund, allow_refused: true}

  - id: already-refunded
    input: Refund order A1004.
    evaluators:
      - contains: RF-5C01D7E2
      - tool_not_called: refund
