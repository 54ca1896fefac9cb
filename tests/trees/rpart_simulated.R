# Writes rpart_simulated.json: simulated rows, and the trees that rpart grows on them.
# Run it in this folder with `Rscript rpart_simulated.R`. It needs rpart and jsonlite.

library(rpart)
library(jsonlite)

set.seed(1)
n <- 240
# Each number has fewer values than condens has bins, so that both programs try the same cuts.
rows <- data.frame(
  x = round(runif(n), 2),
  z = round(rnorm(n), 1),
  g = factor(sample(letters[1:6], n, replace = TRUE)),
  h = factor(sample(c("u", "v", "w"), n, replace = TRUE))
)
odd <- rows$g %in% c("a", "c", "e")
rows$y <- round(3 * rows$x + 2 * odd + (rows$z > 0) + (rows$h == "v") + rnorm(n, sd = 0.7), 3)
log_odds <- cbind(6 * (rows$x - 0.5), 3 * odd - 1.5 + 2 * (rows$h == "w"), 1.5 * rows$z)
draw <- function(odds) sample(c("p", "q", "r"), 1, prob = odds)
rows$label <- factor(apply(exp(log_odds), 1, draw))

# A negative cp keeps every split, even one whose two sides predict the same class.
control <- rpart.control(
  cp = -1, minbucket = 12, minsplit = 24, maxdepth = 3, maxcompete = 0, maxsurrogate = 0, xval = 0
)

describe <- function(formula, ...) {
  fit <- rpart(formula, rows, control = control, ...)
  splits <- fit$frame[fit$frame$var != "<leaf>", ]
  # rpart's improvement is the gain in log-likelihood for classes. For a regression it is the
  # fraction of the sum of squares that is removed, and a Gaussian with sd 1 gains half that sum.
  gain <- unname(fit$splits[, "improve"])
  if (fit$method == "anova") gain <- gain * splits$dev / 2
  list(
    formula = deparse(formula),
    leaf = as.integer(rownames(fit$frame))[fit$where],
    variables = as.character(splits$var),
    gains = gain
  )
}

answers <- list(
  versions = list(R = as.character(getRversion()), rpart = as.character(packageVersion("rpart"))),
  min_leaf = control$minbucket,
  max_depth = control$maxdepth,
  rows = rows,
  regression = describe(y ~ x + z + g + h, method = "anova"),
  classification = describe(
    label ~ x + z + g + h, method = "class", parms = list(split = "information")
  )
)
write_json(
  answers, "rpart_simulated.json",
  dataframe = "columns", auto_unbox = TRUE, digits = NA, pretty = TRUE
)
