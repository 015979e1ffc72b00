# Writes an .rds or .RData file as JSON. usage: saved_data.R FILE OUTPUT
paths <- commandArgs(trailingOnly = TRUE)

quoted <- function(text) {
  text <- gsub("([\"\\\\])", "\\\\\\1", enc2utf8(as.character(text)), useBytes = TRUE)
  paste0("\"", gsub("[[:cntrl:]]", " ", text, useBytes = TRUE), "\"")
}

joined <- function(parts, names) {
  if (is.null(names) || !length(parts)) return(paste0("[", paste(parts, collapse = ","), "]"))
  paste0("{", paste0(quoted(names), ":", parts, collapse = ","), "}")
}

json <- function(x, depth = 0) {
  inner <- function(each) json(each, depth + 1)
  if (is.null(x) || depth > 30 || !(is.atomic(x) || is.list(x))) return("null")
  if (length(x) > 250000) return(sprintf("\"(too large to list: %.0f values)\"", length(x)))
  if (is.data.frame(x)) {
    columns <- c(if (is.character(attr(x, "row.names"))) list(index = rownames(x)), as.list(x))
    return(joined(vapply(columns, function(column) inner(unname(column)), ""), names(columns)))
  }
  if (length(dim(x)) > 1) {
    rows <- slice.index(x, 1)
    row <- function(n) inner(array(x[rows == n], dim(x)[-1], dimnames(x)[-1]))
    return(joined(vapply(seq_len(nrow(x)), row, ""), rownames(x)))
  }
  if (is.list(x)) return(joined(vapply(unclass(x), inner, ""), names(unclass(x))))
  parts <- if (is.numeric(x)) sub("Inf", "Infinity", sprintf("%.17g", x)) else quoted(x)
  if (is.logical(x)) parts <- tolower(x)
  parts[is.na(x)] <- "null"
  if (length(x) == 1 && is.null(names(x))) parts else joined(parts, names(x))
}

saved <- new.env()
is_one <- grepl("\\.rds$", paths[1], ignore.case = TRUE)
value <- if (is_one) readRDS(paths[1]) else mget(load(paths[1], saved), saved)
writeLines(json(value), paths[2], useBytes = TRUE)
