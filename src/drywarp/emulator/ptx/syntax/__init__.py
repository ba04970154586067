"""From the text of a PTX module to its functions, variables and statements."""
