name: code-reviewer
description: Reads a change, runs the tests, and gives typed findings.
model: ollama:qwen3  # Or openai:gpt-5, anthropic:claude-sonnet-4-5 and so on.
examples:  # The playground offers these.
  - Review the change in change.diff.
  - Review stock.py only.

instructions: |
  You review code. Run the tests, and read each file that you were asked about, or that the
  change touches. Compare the code with what its docstrings promise: tests miss things.
  Report only real faults in that code, and no matters of style. No findings is a fine review.

tools:
  - {use: review.py:run_tests, idempotent: true, max_tries: 2}
toolkits:
  files: {root: sample_project, read_only: true}  # review.py names this folder too.

limits:
  max_turns: 20  # Model calls in one run.
  max_tries: 12  # Calls of each other tool in one run.

output: review.py:Review  # The answer is JSON of this type.

contract:  # What a run must show to be VERIFIED.
  profile: research  # It read the project's files.
  goal: Review code that was read and tested, and change none of it
  forbidden_paths: "*"  # This still holds if you give it tools that write.
  rules: [rules.py:tests_are_as_reported, rules.py:findings_quote_the_code]
  gate: true  # A review that would be BLOCKED is sent back, with the reasons.
  max_blocks: 1  # The next one goes through, with its verdict.
