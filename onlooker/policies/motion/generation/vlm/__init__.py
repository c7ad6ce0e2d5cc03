"""The paper's generator: a pretrained vision-language model, tuned to answer in motion tokens."""
