name: rag-chatbot
description: Answers from a folder of documents, and cites them.
model: ollama:qwen3  # Or openai:gpt-5, anthropic:claude-sonnet-4-5 and so on.
examples:  # The playground offers these.
  - How many days of leave do I get?
  - What is the most that a hotel may cost?
  - I lost my laptop. What do I do?

instructions: |
  You answer questions about the staff handbook of Example Works.
  Search it for every question, and try other words if the first search misses.
  Answer in a sentence or two, only from the passages that you were shown.
  After each claim, copy its citation exactly as it was shown, with its square brackets.
  If the passages do not have the answer, say "The handbook does not say."

documents:  # Gives the tool search_documents. What has changed is indexed at each start.
  folders: handbook
  # To search by meaning too, make this `search: hybrid`. It downloads a 23 MB model once.
  search: keyword
  k: 3  # Passages for each search.

limits:
  max_turns: 6  # Model calls in one run.

contract:  # What a run must show to be VERIFIED.
  profile: research  # It found a passage, and it cites only passages that it was shown.
  goal: Answer from the handbook, and cite it
  rules: rules.py:cites_the_handbook
  advisory: grounded  # A greeting or a follow-up searches nothing. It is PARTIAL, not BLOCKED.
  gate: true  # An answer that would be BLOCKED is sent back, with the reasons.
  max_blocks: 1  # The next one goes through, with its verdict.
