"""What asks more than once, or wraps a question: chat, summaries, extraction, the quiz, and checking a draft."""
