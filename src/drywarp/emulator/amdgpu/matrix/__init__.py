"""The matrix cores: MFMA and SMFMAC, and the transposed LDS reads that feed them."""
