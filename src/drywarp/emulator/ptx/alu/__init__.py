"""The PTX instructions that only compute on registers."""
