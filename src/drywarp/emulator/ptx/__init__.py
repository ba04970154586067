"""The PTX machine, for sm_75 to sm_90."""
