# Writes r_answers.json: what R makes of generated formulas and expressions.
# Run it in this folder with `Rscript r_answers.R`. It needs jsonlite.

library(jsonlite)
library(splines)

invisible(Sys.setlocale("LC_COLLATE", "C"))
set.seed(1)
pick <- function(choices) choices[sample.int(length(choices), 1)]
attempt <- function(value) tryCatch(suppressWarnings(value), error = function(e) NULL)

# Right sides, and the variables that their terms hold.

columns <- data.frame(y = 1, a = 1, b = 1, c = 1, d = 1)
right_side <- function(depth, dots = 1) {
  if (depth == 0) return(pick(c("a", "b", "c", "d", "log(a)", rep(".", dots))))
  part <- function() {
    text <- right_side(sample.int(depth, 1) - 1, dots)
    if (grepl(" ", text) && runif(1) < 0.6) paste0("(", text, ")") else text
  }
  if (runif(1) < 0.1) return(paste0("(", part(), " + ", part(), ")^", pick(2:3)))
  paste(part(), pick(c("+", "+", "-", "-", "-", "*", ":", "/", "%in%")), part())
}
variables <- function(formula) {
  labels <- attr(terms(formula, data = columns), "term.labels")
  paste(sort(unique(unlist(strsplit(c("", labels), ":")))), collapse = " ")
}
# R loses all of `e * b` and `e / b` if e has no terms, which is not copied. Such cases are skipped.
crosses_nothing <- function(e) {
  if (!is.call(e)) return(FALSE)
  is_crossing <- as.character(e[[1]]) %in% c("*", "/")
  if (is_crossing && variables(as.formula(call("~", quote(y), e[[2]]))) == "") return(TRUE)
  any(vapply(as.list(e)[-1], crosses_nothing, TRUE))
}
sides <- unique(c(
  "a + b - (a:b + b:a)", "a * b - a", "a:b - b:a", "a + b - a * b", "a + b - a %in% b",
  "a + b - a / b", "a + b + -b", "-a + a", ".^2 - a", "(. - a)^2", "a - 1 + b + 0",
  replicate(400, right_side(4))
))
sides <- Filter(function(side) !crosses_nothing(str2lang(side)), sides)
formulas <- lapply(sides, function(side) list(side, variables(as.formula(paste("y ~", side)))))

updates <- list()
while (length(updates) < 120) {
  old <- right_side(2)
  change <- paste(".", pick(c("+", "-", "-", "-", "*", ":")), right_side(pick(0:2), dots = 0))
  if (crosses_nothing(str2lang(old))) next
  formula <- formula(terms(as.formula(paste("y ~", old)), data = columns))
  if (variables(formula) == "") next
  if (crosses_nothing(str2lang(sub(".", paste0("(", old, ")"), change, fixed = TRUE)))) next
  new <- update(formula, as.formula(paste(". ~", change)))
  updates <- c(updates, list(list(old, change, variables(new))))
}

# Expressions, and their values on a table.

rows <- data.frame(
  x = c(0.15, -2.5, NA, 0, 1, 2.675, 0.5, 1000, -0.35, 7.25),
  k = c(1, 2, 3, NA, 5, -7, 0, 10, 25, 2),
  b = c(TRUE, FALSE, NA, TRUE, NA, FALSE, TRUE, FALSE, TRUE, FALSE),
  g = c("a", "b", NA, "c", "a", "b", "c", "a", NA, "b"),
  o = ordered(c("lo", "hi", "mid", NA, "lo", "mid", "hi", "lo", "mid", "hi"), c("lo", "mid", "hi")),
  t = as.Date("2020-01-30") + c(0, 1, 2, 30, NA, 366, -400, 5, 2, 60)
)
number <- function(depth) {
  if (depth == 0) return(pick(c("x", "x", "k", "k", "b", "2", "3L", "0.5", "NA")))
  a <- function() number(sample.int(depth, 1) - 1)
  switch(pick(1:11),
    paste(a(), pick(c("+", "-")), a()), paste(a(), pick(c("*", "/")), a()),
    paste(a(), pick(c("%%", "%/%")), pick(c("2", "-3", "0.5", "k"))),
    paste0(a(), "^", pick(c("2", "-1", "0"))), paste0("-", a()), paste0("(", a(), ")"),
    paste0("(", condition(depth - 1), ")"),
    paste0(pick(c("abs", "floor", "ceiling", "trunc", "sign", "round", "as.integer")), "(", a(), ")"),
    paste0(pick(c("round", "signif")), "(", a(), ", ", pick(c("1", "2", "-1")), ")"),
    paste0(pick(c("pmin", "pmax")), "(", a(), ", ", a(), pick(c("", ", 1", ", na.rm=T")), ")"),
    paste0("ifelse(", pick(c("b", "x > 0", "g == 'a'")), ", ", a(), ", ", a(), ")")
  )
}
condition <- function(depth) {
  compare <- pick(c("<", "<=", ">", ">=", "==", "!="))
  if (depth == 0) {
    return(pick(c(
      "b", "NA", "T", "F", "k", "g == 'a'", "g != 'b'", "is.na(x)", "k %in% 1:3",
      "g %in% c('a', NA)", "g %in% 'b'", paste("o", compare, "'mid'"),
      paste("t", compare, "'2020-02-01'")
    )))
  }
  a <- function() condition(sample.int(depth, 1) - 1)
  switch(pick(1:5),
    paste(number(depth - 1), compare, number(depth - 1)), paste(a(), "&", a()),
    paste(a(), "|", a()), paste0("!", a()), paste0("(", a(), ")")
  )
}
written <- readLines("r_expressions.txt")
generated <- c(replicate(220, number(3)), replicate(160, condition(3)))

answer <- function(text) {
  value <- attempt(eval(str2lang(text), rows))
  if (is.matrix(value)) value <- value[, ncol(value)]
  if (length(value) != nrow(rows)) return(NULL)
  if (is.character(value)) return(list(text, "text", value))
  if (is.factor(value)) {
    kind <- if (is.ordered(value)) "ordered" else "factor"
    return(list(text, kind, as.character(value), I(levels(droplevels(value)))))
  }
  list(text, if (inherits(value, "Date")) "date" else "number", as.numeric(value))
}
answers <- lapply(written, answer)
stopifnot(!vapply(answers, is.null, TRUE))
answers <- c(answers, Filter(Negate(is.null), lapply(unique(generated), answer)))

json <- function(value) toJSON(value, auto_unbox = TRUE, digits = I(15))
block <- function(items) paste0("[\n", paste(vapply(items, json, ""), collapse = ",\n"), "\n]")
writeLines(
  c(
    paste0('{"rows": ', json(as.list(rows)), ","),
    paste0('"formulas": ', block(formulas), ","),
    paste0('"updates": ', block(updates), ","),
    paste0('"values": ', block(answers), "}")
  ),
  "r_answers.json"
)
