# The days, counted from 1970, of each of timeDate's holidays.
source("tests/reference/store.R")
library(timeDate)

names <- as.character(listHolidays())
days <- function(name) I(as.numeric(as.Date(format(holiday(2005:2030, name)))))
store(sapply(names, days, simplify = FALSE), "holidays")
