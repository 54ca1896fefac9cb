# Writes r_matrices.json: R's model matrices of written and generated right sides.
# Run it in this folder with `Rscript r_matrices.R`, or give it a number of right sides to generate.
# It needs jsonlite.

library(jsonlite)
library(splines)

invisible(Sys.setlocale("LC_COLLATE", "C"))
options(contrasts = c("contr.treatment", "contr.treatment"))
set.seed(1)
count <- as.integer(c(commandArgs(TRUE), 120)[1])
pick <- function(choices) choices[sample.int(length(choices), 1)]

n <- 24
rows <- data.frame(
  x = round(c(rnorm(n), -4, 5, 0.1, 9), 2),
  k = c(sample(c(rep(0, 10), 1:6, rep(7, 8))), -2, 3.5, 7, 12),
  m = sample(rep_len(c(0, 2, 5, 9, 10, 100), n + 4)),
  g = sample(rep_len(c("a", "b", "c"), n + 4)),
  f = factor(sample(rep_len(c("u", "v"), n + 4)), c("v", "unused", "u")),
  o = ordered(sample(rep_len(c("lo", "mid", "hi"), n + 4)), c("lo", "mid", "hi")),
  b = sample(rep_len(c(TRUE, FALSE), n + 4)),
  t = as.Date("2020-01-01") + sample(400, n + 4),
  `a b` = round(runif(n + 4), 2),
  check.names = FALSE
)
training <- cbind(y = seq_len(n), rows[1:n, ])

# C() is not tried on f: R drops the contrasts of a factor that has an unused level.

# A column is recorded by its sum with these weights, over the training rows and four new ones.
weights <- sin(seq_len(n + 4))
answer <- function(side) {
  frame <- model.frame(as.formula(paste("y ~", side)), training, drop.unused.levels = TRUE)
  own <- model.matrix(terms(frame), frame)
  design <- delete.response(terms(frame))
  new <- model.frame(design, rows[-(1:n), ], xlev = .getXlevels(design, frame))
  both <- rbind(own, model.matrix(design, new, contrasts.arg = attr(own, "contrasts")))
  list(side, I(colnames(own)[-1]), I(unname(colSums(weights * both)[-1])))
}

written <- c(
  "1", ".", ". - g - `a b`", "(. - t - o - k - m - `a b`)^2", "g:x", "x + g:x", "g:f", "g + g:f", "g/x",
  "x %in% g", "g/f/x", "g*f*b", "g*f - g", "f:g + g", "x:g + x:f", "b:x", "t*g", "`a b`*f", "o*x",
  "relevel(factor(g), 'b')", "relevel(f, ref='u')*x", "factor(g, levels=c('c','a','b'))",
  "factor(m)", "factor(b)", "I(f)", "I(x>0)*k", "I(x^2)+I(-x/2)+log(k+3)+I(k%%2)", "scale(x)",
  "I(g%in%c('a','b'))", "I(x*1e5)+I(x*.50)+I(k+0.0001)+I(k-2L)+I(x*100000.5)", "I(!b|x<=-1)",
  "cut(x,c(-9,0,9))", "interaction(g,b)", "ifelse(b,x,-k)",
  paste0("C(factor(g), ", c("sum", "helmert", "poly", "treatment", "SAS", "base=2"), ")"),
  paste0("C(factor(g), contr.", c("sum", "helmert", "poly", "treatment", "SAS"), ")*x"),
  "C(o, contr=contr.treatment, base=3)", "C(factor(g), 'contr.sum')", "C(factor(m), contr.poly)",
  "C(factor(m), contr.helmert)", "C(o, contr.sum):x", "C(o, sum)*C(factor(b), sum)",
  "poly(x,1)", "poly(x,3)", "poly(x,degree=2,raw=TRUE)", "poly(x,2)*g", "g:poly(x,2)",
  paste0("ns(x,", 1:6, ")"), paste0("ns(x,df=", 2:5, ",intercept=TRUE)"), "ns(x)", "ns(k,4)",
  "ns(k,6)", "ns(t,3)", "ns(x,knots=c(0.5,-0.5))", "ns(x,knots=0)", "ns(x,knots=c(0,0,0.5))",
  "ns(x,3,Boundary.knots=c(1,-1))", "ns(x,knots=0,Boundary.knots=c(-3,3))", "ns(x,2,NULL,TRUE)",
  "ns(x,2):ns(k,2)", "splines::ns(x,2)", "ns(x,5,knots=0)", "ns(x,NULL,0)", "ns(m,8)",
  "ns(k*100,knots=350)", "ns(k*100,NULL,350)", "g*ns(x,2)", "bs(x,NULL,c(0,1),2)",
  paste0("bs(x,", 3:6, ")"), "bs(x)", "bs(k,6)", "bs(k,8)", "bs(x,df=4,degree=1)",
  "bs(x,degree=2,knots=c(0.5,0))", "bs(x,5,Boundary.knots=c(-1,1))", "bs(x,5,intercept=TRUE)"
)

variables <- c("x", "k", "g", "g", "f", "o", "b", "poly(x, 2)", "C(o, sum)", "log(`a b`)")
right_side <- function(depth) {
  if (depth == 0) return(pick(variables))
  part <- function() {
    text <- right_side(sample.int(depth, 1) - 1)
    if (!text %in% variables && runif(1) < 0.6) paste0("(", text, ")") else text
  }
  if (runif(1) < 0.12) return(paste0("(", part(), " + ", part(), ")^", pick(2:3)))
  paste(part(), pick(c("+", "+", "+", "-", "*", "*", ":", ":", "/", "%in%")), part())
}
# R loses all of `e * b` and `e / b` if e has no terms, which is not copied. Such cases are skipped.
crosses_nothing <- function(e) {
  if (!is.call(e)) return(FALSE)
  is_crossing <- as.character(e[[1]]) %in% c("*", "/")
  if (is_crossing && !length(labels(terms(as.formula(call("~", e[[2]])))))) return(TRUE)
  any(vapply(as.list(e)[-1], crosses_nothing, TRUE))
}
generated <- unique(replicate(count, right_side(4)))
generated <- Filter(function(side) !crosses_nothing(str2lang(side)), generated)
generated <- Filter(function(each) length(each[[2]]) <= 30, suppressWarnings(lapply(generated, answer)))
answers <- c(suppressWarnings(lapply(written, answer)), generated)

json <- function(value) toJSON(value, auto_unbox = TRUE, digits = I(10))
writeLines(
  c(
    paste0('{"rows": ', json(as.list(rows)), ","),
    paste0('"matrices": [\n', paste(vapply(answers, json, ""), collapse = ",\n"), "\n]}")
  ),
  "r_matrices.json"
)
