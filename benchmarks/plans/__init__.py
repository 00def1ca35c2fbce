"""Ploomy's plans against a plain plan-mode prompt (the control), judged blind by a model.

The tasks, with their real changes and hidden tests, are Snorkel AI's Senior SWE-Bench:
https://github.com/snorkel-ai/senior-swe-bench-v2026.06. None of it is kept here.

Every stage uses the `claude` and `codex` on PATH and writes OUT/TASK/STAGE.json. A stage whose
file exists is skipped. The exit status is 1 if a stage could not finish.
"""
