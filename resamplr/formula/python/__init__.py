"""formulaic's dialect: its syntax, its functions, and its codings of factors."""
