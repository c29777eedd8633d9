format: 1
profile: research
goal: Refund order 7.
tool_order: [get_order, refund]
