name: research-assistant
description: Weighs the sources in a library, and writes a brief that cites them.
model: ollama:qwen3  # Or openai:gpt-5, anthropic:claude-sonnet-4-5 and so on.
examples:  # The playground offers these.
  - How much electricity did the Tellwick tidal turbine make in its first year?
  - Did the turbine harm the seals?
  - Should Tellwick build a second turbine? Give both sides.

instructions: |
  You are a research assistant. Search the library, then read the sources that matter in full.
  Sources can disagree, and a later one may correct an earlier one. Say so when they do.
  Write a short brief: the answer, the evidence, and what remains uncertain.
  After each claim, copy its citation exactly as it was shown, with its square brackets.
  If you find nothing on the question, say "The sources do not cover this."

documents:  # Gives the tool search_documents. The folder is indexed at each start.
  folders: library
  search: keyword  # Needs no download.
tools:
  - {use: sources.py:read_source, idempotent: true}

# To read the web too, remove the marks from these lines. A cited page must then have been fetched.
# toolkits:
#   web: {search: {brave: {api_key: "${BRAVE_API_KEY}"}}}

limits:
  max_turns: 15  # Model calls in one run.
  max_tries: 8   # Calls of each tool in one run.

contract:  # What a run must show to be VERIFIED.
  profile: research  # It read a source, and it cites only passages that it was shown.
  goal: Answer from sources that were read, and cite them
  tools: {read_source: search}  # It only looks, so a wrong name is no failed action.
  rules: rules.py:cites_a_source
  advisory: grounded  # A greeting or a follow-up reads nothing. It is PARTIAL, not BLOCKED.
  gate: true  # A brief that would be BLOCKED is sent back, with the reasons.
  max_blocks: 1  # The next one goes through, with its verdict.
