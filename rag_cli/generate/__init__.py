"""From evidence to an answer: prompt, generate, check each sentence, cite."""
