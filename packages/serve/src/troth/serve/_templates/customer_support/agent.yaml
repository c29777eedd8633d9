name: customer-support
description: Looks up orders, and makes refunds that a person approves.
model: ollama:qwen3  # Or openai:gpt-5, anthropic:claude-sonnet-4-5 and so on.
examples:  # The playground offers these.
  - Where is order A1002?
  - The kite in order A1001 came torn. Please refund it.
  - Refund order A1004.

instructions: |
  You answer the customers of Example Kites. Be brief and kind.
  Look an order up before you say anything about it. If you have no order id, ask for it.
  A delivered or lost order may be refunded once, for up to its total. No other may.
  To refund, look the order up again and call the tool: a colleague then approves or declines it.
  Say that a refund was made only if you have its receipt, and give the receipt's number.

tools:
  - use: shop.py:get_order
    idempotent: true  # After a crash it simply runs again.
    max_tries: 3      # A fourth call in one run is refused.
  - use: shop.py:refund
    idempotent: true  # Safe, because the ledger knows a repeat by its idempotency key.
    max_tries: 2

limits:
  max_turns: 8  # Model calls in one run.

approvals:
  # The run waits for a person, for days if need be. To ask only about large refunds:
  # ask: {tool: refund, when: {euros: {greater_than: 50}}}
  ask: refund

contract:  # What a run must show to be VERIFIED.
  profile: text_answer  # It consulted a source: here, the orders.
  goal: Answer from the order's record, and refund only after looking at it
  tool_order: [get_order, refund]
  rules: rules.py:refund_has_a_receipt
  # Each turn is judged alone, so a greeting or a follow-up may miss these. It is then PARTIAL.
  advisory: [grounded, tool_order]
  # To send a BLOCKED reply back, add `gate: true`. Chat clients then get each reply whole.
