"""From a sentence to an errand, a plain move or a refusal."""
