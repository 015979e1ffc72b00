# R reads this when it starts. A knitted Markdown document then holds only what its code computed,
# and is also printed. Typed text could hold an old result, so it is left out. A line with inline
# code stays, as that value's label, but with # for each number that was typed.
local({
  site <- file.path(R.home("etc"), "Rprofile.site")
  if (file.exists(site)) sys.source(site, globalenv())

  labelled_values <- function(text) {
    text <- paste(text, collapse = "\n")
    piece <- "\001[^\002]*\002"
    line <- sprintf("[^\n\001]*(?:%s[^\n\001]*)+", piece)
    lines <- regmatches(text, gregexpr(line, text, perl = TRUE))[[1]]
    name <- "[[:alpha:]][-@_]?[0-9]++(?![.,][0-9])" # F1 and top-5 are no numbers
    typed <- sprintf("(?:%s|%s)(*SKIP)(*FAIL)|[0-9]+(?:[.,][0-9]+)*", piece, name)
    lines <- gsub("[\001\002]", "", gsub(typed, "#", lines, perl = TRUE))
    paste0("\n", paste(lines, collapse = "\n"), "\n")
  }

  is_watched <- function() {
    identical(knitr::opts_knit$get("out.format"), "markdown") &&
      !isTRUE(knitr::opts_knit$get("tangle"))
  }

  before <- function() {
    hooks <- knitr::knit_hooks$get()
    if (!is_watched() || isTRUE(attr(hooks$inline, "marks"))) return()
    typed <- c("asis", "block", "block2", "cat", "comment", "embed", "verbatim")
    inline <- function(x) paste0("\001", paste(hooks$inline(x), collapse = ", "), "\002")
    knitr::opts_knit$set(progress = FALSE)
    knitr::opts_hooks$set(
      echo = function(options) modifyList(options, list(echo = FALSE)),
      cache = function(options) modifyList(options, list(cache = 0))
    )
    knitr::knit_hooks$set(
      inline = structure(inline, marks = TRUE),
      text = labelled_values,
      source = function(x, options) "",
      plot = function(x, options) paste0("\n![](", x, ")\n"), # its caption is typed
      chunk = function(x, options) if (options$engine %in% typed) "" else hooks$chunk(x, options)
    )
  }

  depth <- 0
  enter <- function() {
    depth <<- depth + 1
    before()
  }
  leave <- function(document) {
    depth <<- depth - 1
    if (depth == 0 && is_watched()) cat(document, sep = "\n")
  }
  setHook(packageEvent("knitr", "onLoad"), function(...) {
    suppressMessages(trace(
      "process_file",
      tracer = as.call(list(enter)),
      exit = as.call(list(leave, quote(returnValue(character())))),
      where = asNamespace("knitr"),
      print = FALSE
    ))
  })
})
