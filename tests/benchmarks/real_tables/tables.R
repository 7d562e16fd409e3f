# Rscript tables.R FOLDER
# Writes each table as NAME.rds and NAME.csv, with its outcome renamed y, and the levels of its
# ordered factors as NAME.json.
write_table <- function(name, data, outcome, drop = NULL) {
  data <- as.data.frame(data)[setdiff(names(data), drop)]
  names(data)[names(data) == "y"] <- "y_"
  names(data)[names(data) == outcome] <- "y"
  data[] <- lapply(data, \(column) if (is.character(column)) factor(column) else column)
  path <- file.path(commandArgs(TRUE), name)
  saveRDS(data, paste0(path, ".rds"), compress = FALSE)
  jsonlite::write_json(lapply(Filter(is.ordered, data), levels), paste0(path, ".json"))
  write.csv(data, paste0(path, ".csv"), row.names = FALSE)
}
write_table("concrete", modeldata::concrete, "compressive_strength")
write_table("cells", modeldata::cells, "class", drop = "case")
write_table("ames", modeldata::ames, "Sale_Price")
write_table("credit_data", modeldata::credit_data, "Status")
write_table("complete_credit", na.omit(modeldata::credit_data), "Status")
write_table("hpc_data", modeldata::hpc_data, "class")
write_table("mlc_churn", modeldata::mlc_churn, "churn")
write_table("lending_club", modeldata::lending_club, "Class")
write_table("hotel_rates", modeldata::hotel_rates, "avg_price_per_room", drop = "arrival_date")
write_table("diamonds", ggplot2::diamonds, "price")

# Whether a flight will be half an hour late, from what is known before it leaves.
flights <- subset(nycflights13::flights, !is.na(arr_delay))
flights$late <- ifelse(flights$arr_delay >= 30, "late", "on_time")
known <- c("month", "day", "sched_dep_time", "sched_arr_time", "carrier", "flight", "origin", "dest", "distance")
set.seed(1)
write_table("flights", flights[sort(sample(nrow(flights), 100000)), c(known, "late")], "late")
