"""The commands for `mug`, which has a written reward and sees depth."""
