format: 1
name: support
version: "1"
model: {python: program.py:model}
instructions: Help with orders.
tools:
  - {use: program.py:get_order, max_tries: 1}
  - {use: program.py:refund, timeout: 60}
approvals:
  ask: {tool: refund, when: {number: {greater_than: 5}}}
checks: {tool_results: mask_secrets}
limits:
  tool_concurrency: 2
  budget: {tokens: 20000}
contract: {profile: research, gate: true, tool_order: [get_order, refund]}
